"""Users' files in, and result files out."""

from coterie.files.faults import BadRowsError
from coterie.files.inputs import Inputs
from coterie.files.options import ReadOptions
from coterie.files.reading import read, read_cells, read_questions, read_settings
from coterie.files.sheet import Sheet
from coterie.files.writing import write_graphml, write_inputs, write_table, write_text

__all__ = [
    "BadRowsError",
    "Inputs",
    "ReadOptions",
    "Sheet",
    "read",
    "read_cells",
    "read_questions",
    "read_settings",
    "write_graphml",
    "write_inputs",
    "write_table",
    "write_text",
]
