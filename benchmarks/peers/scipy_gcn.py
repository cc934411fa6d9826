"""A two-layer graph convolutional network, tuned on a fifth of the labels.

Width and weight decay are chosen from a small grid, the epoch by early stopping, and last the
temperature. Its inputs are people's tags, or their identities where there are none. It runs on
SciPy's compiled sparse products in single precision.
"""

import itertools
import json
import sys
import time

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, softmax

WIDTHS, DECAYS, RATE = (16, 64), (5e-5, 5e-4), 0.01
MOST_EPOCHS, CHECK_EVERY, PATIENCE = 200, 5, 20
TEMPERATURES = np.geomspace(0.3, 3, 21)


def inputs(given):
    people, tags = len(given["tag_indptr"]) - 1, given["tag_indices"]
    ties = sparse.coo_array((np.ones(len(given["ties"])), given["ties"].T), (people, people))
    ties = ((ties + ties.T + sparse.eye_array(people)) > 0).astype(float)
    scale = sparse.diags_array(ties.sum(axis=1) ** -0.5)
    features = sparse.eye_array(people)
    if len(tags):
        features = sparse.csr_array((np.ones(len(tags)), tags, given["tag_indptr"]))
        features = sparse.diags_array(np.maximum(features.sum(axis=1), 1) ** -0.5) @ features
    return (matrix.tocsr().astype(np.float32) for matrix in (features, scale @ ties @ scale))


def main():
    given, rng = np.load(sys.argv[1]), np.random.default_rng(0)
    features, ties = inputs(given)
    known, labels, types = given["known"], given["labels"], int(given["types"])
    checking, training = np.split(rng.permutation(len(known)), [len(known) // 5])
    trained_ties, truth = ties[known[training]], np.eye(types, dtype=np.float32)[labels[training]]

    def hidden_layer(weights):
        return np.maximum(ties @ (features @ weights[0]) + weights[1], 0)

    def gradients(weights, decay):
        hidden = hidden_layer(weights)
        hidden *= 2 * rng.integers(2, size=hidden.shape, dtype=np.uint8)
        logits = trained_ties @ (hidden @ weights[2]) + weights[3]
        error = (softmax(logits, axis=1) - truth) / len(training)
        spread = trained_ties.T @ error
        inner = 2 * (spread @ weights[2].T) * (hidden > 0)
        first, second = features.T @ (ties @ inner), hidden.T @ spread
        return first + decay * weights[0], inner.sum(0), second + decay * weights[2], error.sum(0)

    def checked(weights):
        answer = ties @ (hidden_layer(weights) @ weights[2]) + weights[3]
        logs = log_softmax(answer[known[checking]] / TEMPERATURES[:, None, None], axis=2)
        losses = -logs[:, np.arange(len(checking)), labels[checking]].mean(axis=1)
        return losses.min(), answer / TEMPERATURES[losses.argmin()]

    def train(width, decay):
        weights, best, best_epoch = [], None, 0
        for shape in ((features.shape[1], width), (width, types)):
            start = rng.normal(0, (2 / sum(shape)) ** 0.5, shape)
            weights += [start.astype(np.float32), np.zeros(shape[1], np.float32)]
        means, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
        for epoch in range(1, MOST_EPOCHS + 1):
            slopes = gradients(weights, decay)
            rate = RATE * (1 - 0.999**epoch) ** 0.5 / (1 - 0.9**epoch)  # Adam
            for weight, mean, square, slope in zip(weights, means, squares, slopes, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope**2 - square)
                weight -= rate * mean / (np.sqrt(square) + 1e-8)
            if epoch % CHECK_EVERY == 0:
                now = checked(weights)
                if best is None or now[0] < best[0]:
                    best, best_epoch = now, epoch
                elif epoch - best_epoch >= PATIENCE:
                    break
        return best

    began = time.perf_counter()
    fits = [train(*setting) for setting in itertools.product(WIDTHS, DECAYS)]
    answer = softmax(min(fits, key=lambda fit: fit[0])[1], axis=1)
    seconds = time.perf_counter() - began
    np.save(sys.argv[2], answer)
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
