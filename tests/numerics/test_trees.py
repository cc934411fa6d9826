import numpy as np
import pytest

from coterie.numerics.arrays import softmax
from coterie.numerics.metrics import measures
from coterie.numerics.trees import Examples, Growth, Trees, boost

GROWTH = Growth(learning_rate=0.3, num_iterations=30, num_leaves=6)


def examples(seed, n_classes, count=600):
    """The class follows from an interaction, and from whether a value is missing."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(count, 4))
    rows[rng.random(count) < 0.3, 2] = np.nan
    classes = ((rows[:, 0] > 0) & (rows[:, 1] > 0)) + np.isnan(rows[:, 2]).astype(int)
    return Examples(rows, np.minimum(classes, n_classes - 1))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_trees_learn_and_are_stored_and_explained(n_classes):
    trees = boost(examples(0, n_classes), n_classes, GROWTH, 0, examples(1, n_classes))
    rows, classes, *_ = examples(2, n_classes)
    logits, parts = trees.logits(rows), trees.contributions(rows)
    assert measures(softmax(logits), classes)["accuracy"] > 0.97
    assert np.array_equal(Trees.from_array(trees.to_array(), n_classes).logits(rows), logits)
    assert np.allclose(parts.sum(axis=1), logits)
    assert np.abs(parts[:, :4]).mean(axis=(0, 2)).argmin() == trees.gains(4).argmin() == 3


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_calls_agree_with_the_python_package(n_classes):
    import lightgbm

    rows, classes, *_ = examples(0, n_classes)
    rng = np.random.default_rng(0)
    offset, weights = rng.normal(size=(len(rows), n_classes)), rng.uniform(1, 2, len(rows))
    ours = boost(Examples(rows, classes, offset, weights), n_classes, GROWTH, 0).logits(rows)
    many = {"objective": "multiclass", "num_class": 3} if n_classes == 3 else {}
    given = {"objective": "binary", "learning_rate": 0.3, "num_leaves": 6, "verbose": -1} | many
    rows, scores = rows.astype(np.float32), offset if many else offset[:, 1] - offset[:, 0]
    dataset = lightgbm.Dataset(rows, classes, weight=weights, init_score=scores)
    theirs = lightgbm.train(given | {"num_threads": 1}, dataset, 30).predict(rows, raw_score=True)
    assert np.allclose(ours if many else ours[:, 1], theirs, atol=1e-5)


def test_nothing_is_added_to_an_offset_that_cannot_be_bettered():
    shown, (rows, classes, *_) = examples(0, 2), examples(1, 2)
    contrary = Examples(rows, 1 - classes, np.zeros((len(rows), 2)))
    trees = boost(shown._replace(offset=contrary.offset), 2, GROWTH, 0, contrary)
    assert len(trees) == 0
    assert not trees.logits(rows).any()


def test_constant_columns_give_the_shares():
    trees = boost(Examples(np.ones((100, 2)), np.arange(100) // 75), 2, GROWTH, 0)
    assert softmax(trees.logits(np.ones((1, 2))))[0] == pytest.approx([0.75, 0.25])
