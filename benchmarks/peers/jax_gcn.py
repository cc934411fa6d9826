"""A two-layer graph convolutional network in JAX, tuned on a fifth of the labels.

Width and weight decay are chosen from a small grid, the epoch by early stopping, and last the
temperature. Its inputs are people's tags, or their identities where there are none.
"""

import itertools
import json
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers
from scipy import sparse
from scipy.special import log_softmax, softmax

WIDTHS, DECAYS = (16, 32), (5e-5, 5e-4)
MOST_EPOCHS, CHECK_EVERY, PATIENCE = 200, 5, 20
TEMPERATURES = np.geomspace(0.3, 3, 21)
begin, update, weights_of = optimizers.adam(0.02)


def entries(matrix):
    matrix = matrix.tocsr().tocoo()
    return jnp.asarray(matrix.row), jnp.asarray(matrix.col), jnp.asarray(matrix.data, jnp.float32)


def inputs(given):
    people, tags = len(given["tag_indptr"]) - 1, given["tag_indices"]
    ties = sparse.coo_array((np.ones(len(given["ties"])), given["ties"].T), (people, people))
    ties = ((ties + ties.T + sparse.eye_array(people)) > 0).astype(float)
    scale = sparse.diags_array(ties.sum(axis=1) ** -0.5)
    features = sparse.eye_array(people)
    if len(tags):
        features = sparse.csr_array((np.ones(len(tags)), tags, given["tag_indptr"]))
        features = sparse.diags_array(np.maximum(features.sum(axis=1), 1) ** -0.5) @ features
    return features, scale @ ties @ scale


def main():
    given, rng = np.load(sys.argv[1]), np.random.default_rng(0)
    features, ties = inputs(given)
    people, graph = ties.shape[0], (entries(features), entries(ties))
    known, labels = given["known"], given["labels"]
    checking, training = np.split(rng.permutation(len(known)), [len(known) // 5])

    def times(matrix, dense):
        rows, columns, values = matrix
        products = values[:, None] * dense[columns]
        return jax.ops.segment_sum(products, rows, people, indices_are_sorted=True)

    def logits(weights, graph, kept=1.0):
        first, first_bias, second, second_bias = weights
        hidden = jax.nn.relu(times(graph[1], times(graph[0], first)) + first_bias) * kept
        return times(graph[1], hidden @ second) + second_bias

    def loss(weights, graph, kept, decay):
        logs = jax.nn.log_softmax(logits(weights, graph, kept)[known[training]])
        misfit = -logs[np.arange(len(training)), labels[training]].mean()
        return misfit + decay / 2 * ((weights[0] ** 2).sum() + (weights[2] ** 2).sum())

    @jax.jit
    def step(epoch, state, graph, kept, decay):
        return update(epoch, jax.grad(loss)(weights_of(state), graph, kept, decay), state)

    predict = jax.jit(logits)

    def checked(answer):
        logs = log_softmax(answer[known[checking]] / TEMPERATURES[:, None, None], axis=2)
        losses = -logs[:, np.arange(len(checking)), labels[checking]].mean(axis=1)
        return losses.min(), answer / TEMPERATURES[losses.argmin()]

    def train(width, decay, epochs):
        weights = []
        for shape in ((features.shape[1], width), (width, int(given["types"]))):
            weights += [rng.normal(0, (2 / sum(shape)) ** 0.5, shape), np.zeros(shape[1])]
        state, best, best_epoch = begin([jnp.asarray(w, jnp.float32) for w in weights]), None, 0
        for epoch in range(epochs):
            kept = 2 * rng.integers(2, size=(people, width), dtype=np.uint8)
            state = step(epoch, state, graph, kept, decay)
            if epoch % CHECK_EVERY == 0:
                now = checked(np.asarray(predict(weights_of(state), graph)))
                if best is None or now[0] < best[0]:
                    best, best_epoch = now, epoch
                elif epoch - best_epoch >= PATIENCE:
                    break
        return best

    for width in WIDTHS:
        train(width, DECAYS[0], 1)
    began = time.perf_counter()
    fits = [train(*setting, MOST_EPOCHS) for setting in itertools.product(WIDTHS, DECAYS)]
    answer = softmax(min(fits, key=lambda fit: fit[0])[1], axis=1)
    seconds = time.perf_counter() - began
    np.save(sys.argv[2], answer)
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
