"""Text files, gzipped or not, in blocks of whole lines."""

import gzip
import io
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

from coterie.core import limits
from coterie.core.errors import InputError, LimitError

_BLOCK = 4 * 2**20
# Peak bytes of memory, rounded up from the files of benchmarks/files.py. polars spends 16 bytes on
# each cell however short, and a row also has its line and the columns that the file leaves out.
_PER_BYTE, _PER_CELL, _PER_ROW = 4, 32, 64
GRAPH_PER_BYTE = 80
"""Measured as 33 for GML, 59 for GEXF, 66 for GraphML and 74 for Pajek, as NetworkX writes them."""


def require_room(name: str, unpacked: int, per_byte: float) -> None:
    """`per_byte` is the memory that reading takes for each byte of the unpacked file."""
    if unpacked > limits.LARGEST_UNPACKED_FILE:
        most = limits.LARGEST_UNPACKED_FILE / 2**30
        raise LimitError(f"{name} holds more than {most:g} GB, the limit for one file. Split it.")
    if unpacked > _BLOCK:
        limits.require_memory(per_byte * unpacked, f"Reading {name}")


def memory_per_byte(sample: bytes) -> float:
    """What a table takes whose text goes on as in this sample."""
    rows = max(sample.count(b"\n"), sample.count(b"\r"))
    cells = rows + max(map(sample.count, b",;\t| "))
    return _PER_BYTE + (_PER_CELL * cells + _PER_ROW * rows) / max(len(sample), 1)


def opened(path: Path, per_byte: float | None = None) -> BinaryIO:
    """The file's bytes, unpacked. Without `per_byte`, it is held to the limits as a table."""
    zipped = path.suffix.lower() == ".gz"
    opener = gzip.open if zipped else open
    with opener(path, "rb") as file:
        sample = file.read(2**16)
        size = file.seek(limits.LARGEST_UNPACKED_FILE + 1) if zipped else path.stat().st_size
    require_room(path.name, size, per_byte or memory_per_byte(sample))
    return cast(BinaryIO, opener(path, "rb"))


def blocks(path: Path, encoding: str, per_byte: float | None = None) -> Iterator[str]:
    try:
        with io.TextIOWrapper(opened(path, per_byte), encoding, newline="") as file:
            while block := file.read(_BLOCK):
                line_start = max(block.rfind("\n"), block.rfind("\r")) + 1
                block += file.readline(limits.LONGEST_LINE)
                if len(block) - line_start >= limits.LONGEST_LINE:
                    raise LimitError(
                        f"{path.name} has a line longer than the limit of "
                        f"{limits.LONGEST_LINE:,} characters."
                    )
                yield block.removeprefix("\ufeff")
    except UnicodeError as error:
        file_name = shlex.quote(str(path))
        raise InputError(
            f"it is not text in the encoding {encoding} ({error}). Name this file's encoding: "
            f"--encoding {file_name}=cp1252 for CSV that Excel saved on Windows in western Europe "
            f'or the Americas, or --encoding {file_name}=utf-16 for its "Unicode Text". '
            'Or save it again as "CSV UTF-8".'
        ) from None
