import numpy as np
import polars as pl

PAYOFFS = {"reward": 3, "sucker": 0, "temptation": 5, "punishment": 1}


def games(**histories):
    """`games(Ann="CC CD")` is two games of Ann's, her own move first."""
    rows = [(name, *pair) for name, pairs in histories.items() for pair in pairs.split()]
    return pl.DataFrame(rows, schema=["person", "move", "partner_move"], orient="row")


def expit(odds):
    return 1 / (1 + np.exp(-odds))


def self_absorbed_advantage(cc, cd, dc, dd, alpha, payoffs=(3, 0, 5, 1)):
    reward, sucker, temptation, punishment = payoffs
    p = (cc + alpha * cd + 1) / (cc + cd + 2)
    q = ((1 - alpha) * dc + 1) / (dc + dd + 2)
    return p * reward + (1 - p) * sucker - q * temptation - (1 - q) * punishment


def words(sections):
    return " ".join(line for section in sections for line in (section.title, *section.text))
