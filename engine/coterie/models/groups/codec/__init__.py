"""How a run of groups is stored. No other code knows these names, and format 1 fixes them.

`writing` turns a posterior into findings, `reading` turns a record back into arrays and typed
records, and `profiles` and `ties` do both for their parts. What format 1 has no name for is kept
under `block.name`, so a new family is stored with no change here.
"""

from coterie.mixture.params import SIZES, TIES, Params
from coterie.numerics.arrays import Floats

PARAMETERS = {
    (SIZES, "share"): "size",
    ("answers", "probability"): "answers",
    ("tags", "probability"): "tags",
    ("numbers", "mean"): "centre",
    ("numbers", "sd"): "deviation",
    ("utility", "taste"): "taste",
    ("utility", "spread"): "spread",
    ("shares", "taste"): "taste",
    ("shares", "concentration"): "concentration",
    ("shares", "support"): "support",
    ("rewards", "log_odds"): "reward",
    ("rewards", "variance"): "reward_variance",
    (TIES, "any"): "affinity",
}

PERSONAL = {
    ("utility", "mean"): "utilities",
    ("utility", "choice"): "choiceProbabilities",
    ("utility", "sd"): None,  # It is on the HAS_TASTE relationships.
    ("rewards", "offset"): "rewardOffset",
}

FIT_TABLE = {
    "groups": "fitGroups",
    "log_likelihood": "fitLogLikelihood",
    "parameters": "fitParameters",
    "aic": "fitAic",
    "bic": "fitBic",
    "entropy": "fitEntropy",
    "adjusted_bic": "fitAdjustedBic",
    "n": "fitN",
    "smallest": "fitSmallest",
    "starts": "fitStarts",
    "starts_at_best": "fitStartsAtBest",
    "converged": "fitConverged",
}

CHAINS = {
    "chains": "chains",
    "sweeps": "sweeps",
    "r_hat": "rHat",
    "effective_size": "effectiveSampleSize",
    "error": "monteCarloError",
}

CODEBOOK_ARRAYS = {
    "centres": "centres",
    "scales": "scales",
    "popularity": "popularity",
    "reward_base": "reward_base",
}


def parameter_name(block: str, name: str) -> str:
    return PARAMETERS.get((block, name), f"{block}.{name}")


def personal_name(block: str, name: str) -> str | None:
    return PERSONAL.get((block, name), block + name.title().replace("_", ""))


def flattened(params: Params) -> dict[str, Floats]:
    return {
        parameter_name(block, name): values
        for block, arrays in params.items()
        for name, values in arrays.items()
    }


def parameter_of(stored: str, taste: str | None) -> tuple[str, str]:
    """The block and the name. Format 1 has one `taste`, which belongs to the model of taste."""
    if "." in stored:
        block, name = stored.split(".", 1)
        return block, name
    if stored == "taste" and taste:
        return taste, "taste"
    return next(key for key, name in PARAMETERS.items() if name == stored)
