"""A run of strategies, in words."""

import polars as pl

from coterie.models.cooperation.answers import StrategyInfo
from coterie.present.cooperation.sections import MOTIVES
from coterie.present.sections import Section
from coterie.present.words import percent

# Smaller shares and probabilities would be printed as 0.
LEAST_SHOWN = 0.005
_MOST_ROWS = 30


def shares(info: StrategyInfo, table: pl.DataFrame) -> Section:
    trembles = table["tremble"].to_numpy()
    span = " to ".join(dict.fromkeys(map(percent, (trembles.min(), trembles.max()))))
    allowance = f" Standard errors allow for each {info.cluster} to differ." * bool(info.cluster)
    text = [
        f"Each person is taken to follow one of {len(info.names)} strategies, but for a tremble "
        f"in {span} of their moves.{allowance}"
    ]
    rows = in_use(table).select("treatment", "strategy", "se", "share")
    if len(rows) > _MOST_ROWS:
        text.append(f"These are the first {_MOST_ROWS} of {len(rows):,} with a share.")
    rows = rows.head(_MOST_ROWS) if info.by else rows.drop("treatment")
    return Section("Strategies", text, rows, bars="share", try_next=["export", "strategies"])


def in_use(table: pl.DataFrame) -> pl.DataFrame:
    """The strategies that have a share, largest first within each treatment."""
    ranked = table.select(pl.all().sort_by("share", descending=True).over("treatment"))
    return ranked.filter(pl.col("share") >= LEAST_SHOWN)


def rivals(table: pl.DataFrame) -> list[Section]:
    if table["log_loss"].null_count():
        return []
    worded = table.select(
        pl.col("motive").replace(MOTIVES).alias("model"), pl.col("log_loss").alias("log-loss")
    )
    best = worded.sort("log-loss")["model"][0]
    text = [f"Lower is better. On moves that were held out, the best is: {best}."]
    return [Section("Strategies beside α and its rivals", text, worded)]


def of_person(person: str, table: pl.DataFrame, *, why: bool) -> Section:
    """To say `why`, the table needs the moves that each strategy missed."""
    rows = table.sort("probability", descending=True, maintain_order=True)
    best = rows.row(0, named=True)
    title = f"Strategy of {person}: {best['strategy']}, {percent(best['probability'])}"
    if not why:
        likely = rows.filter(pl.col("probability") >= LEAST_SHOWN)
        return Section(title, (), likely.select("strategy", "probability"), bars="probability")
    text = [
        "A strategy starts from its share in the treatment, and loses the odds of a tremble for "
        "each move that it would not have made."
    ]
    rows = rows.filter(pl.col("share") >= LEAST_SHOWN).rename({"missed": "moves missed"})
    return Section(title, text, rows, bars="probability")
