import pytest

from coterie import files
from coterie.core.errors import InputError
from coterie.core.tables import COLUMNS


class Folder:
    """Saves a file as a user would, and reads it."""

    def __init__(self, path):
        self.path = path

    def save(self, name, content):
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name, content, **options):
        return files.read(self.save(name, content), options=files.ReadOptions(**options))

    def rows(self, name, content, **options):
        """The values of the file's one table, in the columns that hold any."""
        (table,) = self.read(name, content, **options).tables
        rows = table.rows.select(*COLUMNS[table.kind], *table.other_columns)
        return rows.select(column for column in rows if column.count()).rows()

    def refusal(self, name, content, **options):
        with pytest.raises(InputError) as raised:
            self.read(name, content, **options)
        return str(raised.value)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
