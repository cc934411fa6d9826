"""How a text file is laid out: its comments, its separator, and its header or the lack of one."""

import csv
import io
import re
from dataclasses import dataclass, field
from itertools import islice
from statistics import mode

from coterie.files.headers import ROWS_SEARCHED, find_header, recognised, starts_with_numbers
from coterie.files.networks import edge_lists
from coterie.files.options import ReadOptions

COMMENT = re.compile(r"^[#%](?:[#% \t][^\r\n]*)?(?=[\r\n]|\Z)", re.MULTILINE)
"""A hashtag may be an id and # the name of a column, so the mark must stand apart."""


@dataclass
class Layout:
    """The rows of data begin after `above` lines. A space as separator is any run of blanks."""

    separator: str
    header: list[str]
    above: int
    commented: bool = False
    notices: list[str] = field(default_factory=list)


class _Sample:
    """The first rows from `start` on under one separator, and the likeliest header among them."""

    def __init__(self, text: io.StringIO, start: int, separator: str, options: ReadOptions) -> None:
        text.seek(start)
        lines = map(edge_lists.single_spaced, text) if separator == " " else text
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        read = [(row, reader.line_num) for row in islice(reader, ROWS_SEARCHED)] or [([], 0)]
        self.separator = separator
        self.rows, self.ends = [row for row, _ in read], [end for _, end in read]
        self.place, (self.known, filled) = find_header(self.rows, options.named_columns)
        self.header = self.rows[self.place]
        self.score = (self.known, filled, len(self.header))
        self.filled = [row for row in self.rows if any(row) and not COMMENT.match(row[0])]
        self.width = mode(map(len, self.filled[1:] or self.filled or [[]]))


def layout_of(text: io.StringIO, name: str, options: ReadOptions) -> Layout:
    """From the first block of the file `name`."""
    comments = _leading_comments(text)
    start, above = sum(map(len, comments)), len(comments)
    text.seek(start)
    first_line = text.readline()
    edge_lists.require_readable(comments, first_line)
    sample = _best_sample(text, start, name, options)
    separator, header, commented = sample.separator, sample.header, bool(comments)
    in_comment = _header_in(comments, sample, options)
    in_data = recognised(header, options.named_columns)
    if in_comment and len(comments) == 1 and separator != " ":
        commented = False
    from_comment = ["took the names of the columns from a comment."] * commented
    if in_comment and recognised(in_comment, options.named_columns) > in_data:
        return Layout(separator, in_comment, above, commented, from_comment)

    notices = []
    if _lacks_row_names(sample, first_line.startswith('"')):
        header = ["", *header]
        notices.append("read it as a table from R, with row names before the first column.")
    elif _is_headless(sample, text, bool(comments), options):
        sizes = edge_lists.has_line_of_sizes(comments)
        header, said = edge_lists.header_for(sample.filled[sizes:], name, options, comments)
        return Layout(separator, header, above + sizes, True, [said])
    elif in_comment and not in_data and separator != " " and not sample.place:
        return Layout(separator, in_comment, above, commented, from_comment)
    above += sample.ends[sample.place]
    if comments or any(any(row) for row in sample.rows[: sample.place]):
        notices.append(f"took line {above} as the header.")
    return Layout(separator, header, above, bool(comments) or separator == " ", notices)


def _leading_comments(text: io.StringIO) -> list[str]:
    """With the empty lines among them. Above a row of numbers, #so is a comment too."""
    marked, line = [], ""
    for line in text:
        if line.strip() and not line.startswith(("#", "%")):
            break
        marked.append(line)
    if not line[:1].isdigit():
        loose = (n for n, line in enumerate(marked) if line.strip() and not COMMENT.match(line))
        marked = marked[: next(loose, None)]
    return marked if "".join(marked).strip() else []


def _best_sample(text: io.StringIO, start: int, name: str, options: ReadOptions) -> _Sample:
    if options.separator:
        return _Sample(text, start, options.separator, options)
    usual, block = "\t,;|" if ".tsv" in name.lower() else ",;\t|", text.getvalue()
    candidates = [usual[0], *(mark for mark in usual[1:] if mark in block)]
    best = max((_Sample(text, start, mark, options) for mark in candidates), key=lambda s: s.score)
    if best.known or (best.width > 1 and best.separator != "\t"):
        return best
    spaced = _Sample(text, start, " ", options)
    cells = [cell for row in spaced.filled for cell in row]
    if best.width > 1:  # KONECT mixes tabs and spaces between numbers
        mixed = spaced.width > best.width and all(starts_with_numbers([c, c]) for c in cells)
        return spaced if mixed else best
    one_question = options.columns.get("person") == "line" and ".csv" in name.lower()
    fits = (len(spaced.header) > 1 and not one_question) or block.startswith('"')
    return spaced if fits and spaced.width > 1 else best


def _header_in(comments: list[str], sample: _Sample, options: ReadOptions) -> list[str] | None:
    """The comment that names the columns: one that Coterie knows, else the last if it fits."""
    lines = [line.strip() for line in reversed(comments) if line.strip()]
    # The mark stays, because a header may begin with a column such as "% done".
    split = [next(csv.reader([line], delimiter=sample.separator)) for line in lines]
    split = split if sample.separator != " " else []
    spaced = [re.split(r"[\s,]+", line.lstrip("#% \t")) for line in lines]
    fitting = [row for row in (*split, *spaced) if len(row) == sample.width]
    known = [row for row in fitting if recognised(row, options.named_columns)]
    return next(iter(known or [row for row in split[:1] if row in fitting]), None)


def _lacks_row_names(sample: _Sample, quoted: bool) -> bool:
    """R's write.table gives every row a name, and the header no cell for it."""
    rows = [row for row in sample.rows[sample.place + 1 :] if any(row)]
    if {len(row) for row in rows} != {len(sample.header) + 1} or not any(row[-1] for row in rows):
        return False
    names = [row[0] for row in rows]
    if len(set(names)) < len(names):
        return False
    # Under a header that Coterie knows, the cell too many may as well be the last.
    numbered = names == [str(place + 1) for place in range(len(names))] and len(names) > 2
    if sample.known:
        return (quoted and all(map(str.isdigit, names))) or (numbered and sample.separator in " \t")
    return not starts_with_numbers(sample.header) or names == sample.header[: len(names)]


def _is_headless(sample: _Sample, text: io.StringIO, commented: bool, options: ReadOptions) -> bool:
    """Unasked only under comments, where the first row holds numbers or ids that come again."""
    first = sample.filled[0] if sample.filled else []
    if options.no_header:
        # The option may be meant for another file of the same command.
        return bool(first) and not recognised(sample.header, options.named_columns)
    if not commented or sample.known or len(first) < 2:
        return False
    if starts_with_numbers(first):
        return True
    if len(first) > edge_lists.MOST_COLUMNS or not all(first[:2]):
        return False
    ends = "|".join(map(re.escape, first[:2]))
    lines = re.finditer(rf'^"?({ends})"?[\s,;|]', text.getvalue(), re.MULTILINE)
    return len(list(islice(lines, 2))) > 1
