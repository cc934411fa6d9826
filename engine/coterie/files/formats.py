"""The sheets in a file of any format that Coterie reads."""

import io
import json
from collections.abc import Callable
from importlib import import_module
from itertools import chain
from pathlib import Path

import polars as pl

from coterie.core.errors import InputError
from coterie.files.delimited import read_delimited
from coterie.files.faults import damaged, unreadable
from coterie.files.frames import as_text, frame_sheet
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet
from coterie.files.text import blocks, require_room

Reader = Callable[[Path, ReadOptions], list[Sheet]]


def format_of(path: Path) -> str:
    """KONECT calls its lists out.NAME."""
    name = path.name.lower().removesuffix(".gz")
    suffix = Path(name).suffix.removeprefix(".")
    konect = name.startswith("out.") and suffix not in (*READERS, "toml", "xls", "html")
    return "edges" if konect else suffix


def read_sheets(path: Path, options: ReadOptions) -> list[Sheet]:
    if format_of(path) not in READERS:
        ztree = " If z-Tree wrote it, use `coterie ingest-ztree`." * (format_of(path) == "xls")
        raise InputError(f"Coterie cannot read this format. Save it as CSV or xlsx.{ztree}")
    with unreadable():
        return READERS[format_of(path)](path, options)


def _imported(module: str, reader: str) -> Reader:
    """A reader whose library is loaded only once a file needs it."""

    def read(path: Path, options: ReadOptions) -> list[Sheet]:
        found: Reader = getattr(import_module(f"coterie.files.{module}"), reader)
        return found(path, options)

    return read


def _delimited(path: Path, options: ReadOptions) -> list[Sheet]:
    return [read_delimited(path, options)]


def _json(path: Path, options: ReadOptions) -> list[Sheet]:
    """One object to a line; or one array of objects, whose places then stand for lines."""
    texts = blocks(path, options.encoding_of(path))
    first = next(texts, "")
    texts = chain([first], texts)
    if first.lstrip().startswith("["):
        with damaged("JSON", ValueError, RecursionError):
            texts = iter(["\n".join(map(json.dumps, json.loads("".join(texts))))])
    parts, faults, start = [], [], 1
    for text in texts:
        lines = pl.DataFrame(
            {"text": io.StringIO(text, newline=None).readlines()}, {"text": pl.String}
        )
        filled = lines.with_row_index("line", start).filter(pl.col("text").str.strip_chars() != "")
        start += len(lines)
        try:
            parts.append((filled["line"], _objects(filled["text"])))
        except pl.exceptions.PolarsError:
            wrong = [(line, fault) for line, text in filled.iter_rows() if (fault := _fault(text))]
            faults += wrong
            filled = filled.filter(~pl.col("line").is_in([line for line, _ in wrong]))
            with damaged("JSON Lines", pl.exceptions.PolarsError):
                parts.append((filled["line"], _objects(filled["text"])))
    frame = pl.concat([objects for _, objects in parts], how="diagonal")
    if not frame.width:
        raise InputError(f"line {faults[0][0]}: {faults[0][1]}." if faults else "it is empty.")
    sheet = frame_sheet(path.name, frame, lines=pl.concat([lines for lines, _ in parts]))
    sheet.typed = frozenset(sheet.header)
    sheet.faults += faults
    return [sheet]


def _objects(lines: pl.Series) -> pl.DataFrame:
    if not len(lines):
        return pl.DataFrame()
    text = lines.str.join().item().encode()
    keys = pl.scan_ndjson(text, infer_schema_length=None).collect_schema()
    return pl.read_ndjson(text, schema=dict.fromkeys(keys, pl.String))


def _fault(line: str) -> str | None:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON; write null for no value")

    try:
        value = json.loads(line, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        return f"expected one JSON object: {getattr(error, 'msg', error)}"
    return None if isinstance(value, dict) else "expected a JSON object in braces"


def _parquet(path: Path, options: ReadOptions) -> list[Sheet]:
    with damaged("Parquet", pl.exceptions.PolarsError, pl.exceptions.PanicException):
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        cells = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        require_room(path.name, 8 * cells, per_byte=12)
        return [frame_sheet(path.name, scan.drop("__index_level_0__", strict=False).collect())]


def _statistics(path: Path, options: ReadOptions) -> list[Sheet]:
    """SPSS and Stata. Labels stand for codes, unless only a scale's ends or a few have one."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            "SPSS and Stata files need the stats extra: pip install pyreadstat."
        ) from None
    read = pyreadstat.read_dta if format_of(path) == "dta" else pyreadstat.read_sav
    encoding = None if (stated := options.encoding_of(path)) == "utf-8" else stated
    with damaged("SPSS or Stata", pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        frame, about = read(path, output_format="polars", encoding=encoding)
    for name, labels in about.variable_value_labels.items():
        codes = frame[name].drop_nulls().unique()
        spelled = [
            labels.get(code) or text for code, text in zip(codes, as_text(codes), strict=True)
        ]
        bare = sum(not labels.get(code) for code in codes)
        nearly_all = not bare or (bare <= max(1, len(codes) / 5) and len(codes) - bare > 1)
        if nearly_all and len(set(spelled)) == len(codes):
            frame = frame.with_columns(as_text(frame[name]).replace(as_text(codes), spelled))
    return [frame_sheet(path.name, frame)]


READERS: dict[str, Reader] = {
    **dict.fromkeys(["csv", "tsv", "txt", "tab", "dat", ""], _delimited),
    **dict.fromkeys(["edges", "edgelist", "el", "ncol", "mtx"], _delimited),
    **dict.fromkeys(["jsonl", "ndjson", "json"], _json),
    **dict.fromkeys(["xlsx", "xlsm"], _imported("workbook", "read_workbook")),
    "parquet": _parquet,
    **dict.fromkeys(["sav", "zsav", "dta"], _statistics),
    "graphml": _imported("networks.xml_graphs", "read_graphml"),
    "gexf": _imported("networks.xml_graphs", "read_gexf"),
    "gml": _imported("networks.gml", "read_gml"),
    **dict.fromkeys(["net", "paj"], _imported("networks.pajek", "read_pajek")),
}
