"""Why a person expects what they do, and why their α is what it is."""

import polars as pl

from coterie.models.cooperation.answers import AlphaEvidence, Explanation, FitInfo
from coterie.present.cooperation.sections import doubts_about_alpha, outcomes
from coterie.present.sections import Section

_SITUATIONS = {
    "cooperate": "cooperate, at any α",
    "depends": "depended on α",
    "defect": "defect, at any α",
}


def beliefs(found: Explanation) -> Section:
    title = f"Why {found.person} expects what they do"
    if not found.outcomes["games"].sum():
        return Section(title, [f"{found.person} has played no games, so p and q are still 0.5."])
    text = [
        "Everyone starts by expecting a partner to cooperate half of the time.",
        f"These games moved that to {found.p:.3f} after cooperating (p) and {found.q:.3f} after "
        "defecting (q).",
    ]
    rows = found.outcomes.select(
        pl.Series("outcome", outcomes(found.person, "the partner")),
        "games",
        pl.col("p").alias("moved p by"),
        pl.col("q").alias("moved q by"),
    )
    return Section(title, text, rows)


def alpha(person: str, evidence: AlphaEvidence, fit: FitInfo) -> Section:
    text = [
        f"Their α is {evidence.alpha:.2f} (90% interval {evidence.low:.2f} to "
        f"{evidence.high:.2f}), and the study's mean is {evidence.study_mean:.2f}.",
        "Each row gives how often they cooperated, and how often each of those two α would. The "
        "evidence is the log-likelihood ratio in favour of their own.",
        *doubts_about_alpha(fit),
    ]
    rows = evidence.situations.select(
        pl.col("situation").replace(_SITUATIONS).alias("best move"),
        "games",
        "cooperated",
        pl.col("at_mean").alias("at the mean α"),
        pl.col("at_own").alias("at their α"),
        evidence="log_likelihood_ratio",
    )
    return Section(f"What {person}'s moves say about α", text, rows, signed_bars="evidence")
