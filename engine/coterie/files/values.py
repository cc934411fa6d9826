"""Text cells as the values that their columns call for."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from coterie.core.spelling import loosely
from coterie.core.tables import COLUMNS, Kind
from coterie.core.times import seconds
from coterie.core.words import listed
from coterie.files.faults import quoted
from coterie.files.frames import as_text
from coterie.files.numbers import NUMERALS, as_written, numbers, plain, respelled, settle_mark
from coterie.files.options import DecimalMark, ReadOptions
from coterie.files.sheet import Sheet

_TRUTHS = {
    **dict.fromkeys(["1", "true", "yes", "t", "y"], True),
    **dict.fromkeys(["0", "false", "no", "f", "n"], False),
}
_MOVES = {
    **dict.fromkeys(["c", "cooperate", "cooperated", "cooperation"], "C"),
    **dict.fromkeys(["d", "defect", "defected", "defection"], "D"),
}
_DATE = "a date"
_MOVE_COLUMNS = ("move", "partner_move")
_AMOUNTS = ("weight", "count")
# In a survey, 1,3 is as likely two ticked boxes as one number.
_TICKED_BOXES = r"^[1-9][0-9]?(,([1-9]|[12][0-9]))*$"


@dataclass(frozen=True)
class Converted:
    """The values, null where a cell is bad, and what a cell should have held."""

    values: pl.Series
    expected: str

    def meaning(self, text: pl.Series) -> str:
        said = f"{self.values.name}, as {self.expected}"
        if not self.values.count():
            return said
        first = self.values.is_not_null().arg_max() or 0
        value = self.values[first : first + 1]
        if self.expected == _DATE:
            value = (value * 1000).cast(pl.Datetime("ms")).dt.strftime("%F %T UTC")
        cell, read = text[first], as_text(value)[0]
        return said if cell == read else f"{said} ({cell} is {read})"

    def faults(self, text: pl.Series, lines: pl.Series) -> pl.DataFrame:
        cell = pl.col("text")
        bad = pl.DataFrame({"line": lines, "text": text}).filter(
            cell.is_not_null() & self.values.is_null()
        )
        # R writes NA for a blank, but a blank weight or count has a meaning of its own.
        if self.values.name not in (*_AMOUNTS, *_MOVE_COLUMNS):
            bad = bad.filter(cell != "NA")
        return bad.select(
            "line", problem=f"{text.name} should be {self.expected}, but is " + quoted(cell)
        )


def convert(
    sheet: Sheet, kind: Kind, found: Mapping[str, str], options: ReadOptions
) -> dict[str, Converted]:
    """Each column that holds no plain text. Numbers among features are respelled in the sheet."""
    cells, types = sheet.cells, COLUMNS[kind]
    features = _numeric_features(sheet, kind, found)
    telling = [
        cells[theirs].to_frame("text").with_columns(column=pl.lit(theirs))
        for ours, theirs in found.items()
        if types[ours].is_numeric() or (ours == "reward" and sheet.rated)
    ]
    telling.append(features.filter(~pl.col("ticked")).select("text", "column"))
    mark = settle_mark(sheet, pl.concat(telling), options.decimal)
    if mark == "." and not options.decimal and features["ticked"].any():
        names = features.filter("ticked")["feature"].unique().sort().to_list()
        sheet.notices.append(
            f"took cells such as 1,3 in {listed(names)} as lists. "
            "If they are numbers, say --decimal ,"
        )
    _respell(sheet, features, mark, found.get("feature"))

    converted = {}
    for ours, theirs in found.items():
        text = cells[theirs].alias(ours)
        if ours in _MOVE_COLUMNS:
            converted[ours] = Converted(_words(text, _MOVES), "C, D, cooperate or defect")
        elif ours == "reward" and sheet.rated and options.liked is not None:
            liked = numbers(text, mark, theirs in sheet.typed) >= options.liked
            converted[ours] = Converted(liked, f"a rating, liked from {options.liked:g} up")
        elif (kind, ours) == ("ties", "weight"):
            converted[ours] = _strengths(text, mark, theirs in sheet.typed)
        elif types[ours] == pl.Boolean:
            if ours == "chosen" and text.count():  # Often only what was taken is marked.
                text = text.replace("NA", None).fill_null("0")
            converted[ours] = Converted(_words(text, _TRUTHS), "0/1, true/false or yes/no")
        elif types[ours].is_numeric():
            read = _constrained(numbers(text, mark, theirs in sheet.typed), types[ours], mark)
            if ours == "time" and 2 * read.values.count() < text.count():
                dates = seconds(text, options.date_order, cells["line"])
                read = Converted(dates, _DATE) if dates.count() >= read.values.count() else read
            converted[ours] = read
    return converted


def _words(text: pl.Series, meanings: Mapping[str, str | bool]) -> pl.Series:
    spelled = text.drop_nulls().unique()
    word = loosely(pl.first()).str.replace(r"^([01])([.,]0+)?(e\+0+)?$", "${1}")
    words = spelled.to_frame().select(word).to_series()
    return text.replace_strict(spelled, words.replace_strict(meanings, default=None), default=None)


def _strengths(text: pl.Series, mark: DecimalMark, typed: bool) -> Converted:
    """A tie's weight may be negative, or only say whether there is a tie."""
    read = numbers(text, mark, typed)
    if read.count() < text.count():
        read = read.fill_null(_words(text, _TRUTHS | {"x": True}).cast(pl.Float64))
    return Converted(read, "a number" if mark == "." else "a number with a decimal comma")


def _constrained(values: pl.Series, dtype: pl.DataType, mark: DecimalMark) -> Converted:
    number, valid = pl.first(), pl.lit(True)
    expected = "a number" if mark == "." else "a number with a decimal comma"
    if dtype.is_integer():
        valid, expected = (number == number.floor()) & (number.abs() < 2**53), "a whole number"
    if values.name in _AMOUNTS:
        valid, expected = valid & (number >= 0), f"{expected}, 0 or more"
    kept = values.to_frame().select(pl.when(valid).then(number).cast(dtype))
    return Converted(kept.to_series(), expected)


def _numeric_features(sheet: Sheet, kind: Kind, found: Mapping[str, str]) -> pl.DataFrame:
    """The distinct `text` of each `feature` that mostly holds numbers, and its `column`.

    `ticked` marks the features whose commas may separate the items of a list.
    """
    cells, text, feature = sheet.cells, pl.col("text"), pl.col("feature")
    schema = dict.fromkeys(["text", "column", "feature"], pl.String)
    if (kind == "people" or "chosen" in found) and len(sheet.header) > len(found):
        others = cells.drop("line", *found.values())
        distinct = pl.concat(others.select(pl.all().unique().implode()).get_columns())
        names = pl.Series(others.columns)
        answers = pl.DataFrame({"text": distinct, "column": names, "feature": names})
        answers = answers.explode("text")
    elif kind == "features" and "value" in found:
        value = found["value"]
        answers = cells.select(
            text=cells[value], column=pl.lit(value), feature=cells[found["feature"]]
        )
        answers = answers.unique()
    else:
        return pl.DataFrame(schema={**schema, "ticked": pl.Boolean})
    answers = answers.drop_nulls("text")
    digits = text.str.contains(NUMERALS)
    answers = answers.filter(digits & (digits.mean().over(feature) >= 0.5))
    lists = text.str.contains(_TICKED_BOXES).all() & text.str.contains(",", literal=True).any()
    answers = answers.with_columns(ticked=lists.over(feature) & (sheet.separator != ";"))
    odd = answers.filter(plain(answers["text"]).is_null())
    unreadable = respelled(odd["text"], ".").is_null() & respelled(odd["text"], ",").is_null()
    wordy = odd["feature"].filter(unreadable)
    return answers.filter(~feature.is_in(wordy.implode())).sort("column", "text")


def _respell(sheet: Sheet, features: pl.DataFrame, mark: DecimalMark, by: str | None) -> None:
    """In a features table, the column `by` tells which feature a cell belongs to."""
    if features.is_empty():
        return
    fine = plain(features["text"]).is_not_null() if mark == "." else as_written(sheet, features)
    changes = features.filter(~fine)
    changes = changes.with_columns(new=respelled(changes["text"], mark))
    respelt = []
    for (name,), part in changes.filter(pl.col("new") != pl.col("text")).group_by("column"):
        old, pairs = sheet.cells[str(name)], part.unique("text")
        new = old.replace(pairs["text"], pairs["new"])
        if by:
            new = new.zip_with(sheet.cells[by].is_in(part["feature"].implode()), old)
        respelt.append(new)
    sheet.cells = sheet.cells.with_columns(respelt)
