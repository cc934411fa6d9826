"""Text files, gzipped or not, in blocks of whole lines."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from coterie.core import limits
from coterie.core.errors import InputError, LimitError

_BLOCK = 4 * 2**20
_MEMORY_PER_BYTE = 3


def require_room(name: str, unpacked: int) -> None:
    if unpacked > limits.LARGEST_UNPACKED_FILE:
        most = limits.LARGEST_UNPACKED_FILE / 2**30
        raise LimitError(f"{name} holds more than {most:g} GB, the limit for one file. Split it.")
    if unpacked > _BLOCK:
        limits.require_memory(_MEMORY_PER_BYTE * unpacked, f"Reading {name}")


def blocks(path: Path, encoding: str) -> Iterator[str]:
    zipped = path.suffix.lower() == ".gz"
    if zipped:
        with gzip.open(path) as packed:
            require_room(path.name, packed.seek(limits.LARGEST_UNPACKED_FILE + 1))
    else:
        require_room(path.name, path.stat().st_size)
    try:
        with (gzip.open if zipped else open)(path, "rt", encoding=encoding, newline="") as file:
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
        raise InputError(
            f"it is not text in the encoding {encoding} ({error}). Name its encoding with "
            "--encoding: Excel on Windows saves CSV as cp1252 in western Europe and the Americas, "
            'and "Unicode Text" as utf-16. Or save it again as "CSV UTF-8".'
        ) from None
