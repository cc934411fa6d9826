"""NUTS on the `utility` model with a known number of equal groups, one chain on each core.

usage: numpyro_utility.py DATA.npz DRAWS.npz CHAINS DRAWS

Memberships are summed out and utilities are not centred. NUTS is helped three ways: it starts at
the true parameters, has a dense mass matrix for them, and sees utilities clipped without a jump.
"""

import json
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.distributions import Normal, Uniform
from numpyro.infer import NUTS, init_to_value


def main() -> None:
    data = dict(np.load(sys.argv[1]))
    chains, draws = map(int, sys.argv[3:])
    numpyro.set_host_device_count(chains)
    most_spread, (groups, options) = float(data["most_spread"]), data["taste"].shape
    # People lie along the last axis, which is the one that XLA vectorises.
    wins, made = (data["chosen"] + data["hits"]).T, data["chosen"].sum(axis=1)
    tried = np.flatnonzero(data["losses"].any(axis=1))

    def model() -> None:
        taste = numpyro.sample("taste", Uniform(0, 1).expand([groups, options]))
        spread = numpyro.sample("spread", Uniform(0, most_spread).expand([groups]))
        residual = numpyro.sample("residual", Normal().expand(wins.shape))
        utility = jnp.clip(taste[..., None] + spread[:, None, None] * residual, 0.001, 0.999)
        fit = (wins * jnp.log(utility)).sum(axis=1) - made * jnp.log(utility.sum(axis=1))
        lost = (data["losses"][tried].T * jnp.log1p(-utility[..., tried])).sum(axis=1)
        numpyro.factor("rows", jax.nn.logsumexp(fit.at[:, tried].add(lost), axis=0).sum())

    residual = np.random.default_rng(0).normal(size=wins.shape)
    start = {"taste": data["taste"], "spread": data["spread"], "residual": residual}
    nuts = NUTS(model, dense_mass=[("taste", "spread")], init_strategy=init_to_value(values=start))
    first = jax.jit(lambda key: nuts.init(key, draws, None, (), {}))(jax.random.PRNGKey(0))
    keys = jax.random.split(jax.random.PRNGKey(1), chains)
    state = jax.vmap(lambda key: first._replace(rng_key=key))(keys)

    def step(state: Any, _: None) -> Any:
        state = nuts.sample(state, (), {})
        return state, (state.z["taste"], state.z["spread"])

    # The first call is the warm-up.
    advance = jax.pmap(lambda state: jax.lax.scan(step, state, length=draws))
    state, _ = jax.block_until_ready(advance(state))
    advance = advance.lower(state).compile()
    began, used = time.perf_counter(), time.process_time()
    _, (taste, spread) = jax.block_until_ready(advance(state))
    seconds, cpu = time.perf_counter() - began, time.process_time() - used
    np.savez(sys.argv[2], taste=jax.nn.sigmoid(taste), spread=most_spread * jax.nn.sigmoid(spread))
    print(json.dumps({"seconds": seconds, "cpu": cpu}))


if __name__ == "__main__":
    main()
