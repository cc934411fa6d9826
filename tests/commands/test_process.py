"""What only a process of its own can show: Ctrl-C, and independence of its environment."""

import os
import signal
import subprocess
import sys

import numpy as np
import polars as pl

# No two chains ever agree to within this, so the sampler would run for as long as it may.
ENDLESS = """
import sys
import coterie
from coterie.mixture.mcmc import stopping

stopping.MOST_R_HAT, stopping._FOR_CONVERGENCE = 0.0, 1e6

def progress(stage, done):
    if stage == "Sampling groups" and done:
        print("sampling", flush=True)

coterie.infer("groups", sys.argv[1], method="sampling", progress=progress)
"""

TABLES = """
import sys
import coterie

for model, table in (("types", "types"), ("groups", "memberships")):
    result = coterie.infer(model, sys.argv[1], settings={"groups": {"max": 2}})
    print(result.table(table).write_csv())
"""


def write_study(folder, order):
    rng, people = np.random.default_rng(0), [f"p{number}" for number in range(40)]
    side = np.arange(40) % 2
    answers = {f"q{item}": (rng.random(40) < 0.1) ^ (side == 1) for item in range(5)}
    tables = {
        "people": pl.DataFrame({"person": people, **answers}),
        "beliefs": pl.DataFrame(
            {"person": people[:20], "variable": "type", "value": np.array(["x", "y"])[side[:20]]}
        ),
    }
    for name, rows in tables.items():
        rows.sample(fraction=1, shuffle=True, seed=order).write_csv(folder / f"{name}.csv")
    return folder


def test_neither_hash_seed_threads_nor_row_order_change_a_result(tmp_path):
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", TABLES, write_study(tmp_path, number)],
            env=os.environ | {"PYTHONHASHSEED": str(number), "COTERIE_THREADS": str(number)},
        )
        for number in (1, 2)
    ]
    assert outputs[0] == outputs[1] and b"p39" in outputs[0]


def test_ctrl_c_stops_compiled_work(tmp_path):
    command = [sys.executable, "-c", ENDLESS, write_study(tmp_path, 0)]
    # A shell's background job inherits an ignored Ctrl-C.
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            assert child.stdout.readline() == b"sampling\n"
            child.send_signal(signal.SIGINT)
            _, errors = child.communicate(timeout=30)
        finally:
            child.kill()
    assert b"KeyboardInterrupt" in errors
