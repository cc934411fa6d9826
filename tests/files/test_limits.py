import subprocess
import sys

import polars as pl
import pytest

from coterie.core import limits
from coterie.core.errors import LimitError
from coterie.files import text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("choices.csv", "person,option\na,b\na,{}\n"),
        ("ties.csv", "source,target\na,b\na,{}\n"),
        ("features.csv", "person,feature\na,b\na,{}\n"),
        ("beliefs.csv", "person,variable,value\na,type,x\nb,type,{}\n"),
    ],
)
def test_a_name_too_long_for_the_database_gets_its_file_and_line(folder, name, content):
    message = folder.refusal(name, content.format("x" * 9000))
    assert f"{name}, line 3: " in message
    assert "longer than the limit of 4,000 bytes" in message


def test_the_longest_names_are_stored(folder, study):
    name = "é" * (limits.LONGEST_NAME // 2)
    study.ingest(
        folder.save("choices.csv", f"person,option\n{name},{name}\n"),
        folder.save("people.csv", f"person,{name}\n{name},{name * 3}\n"),
    )
    assert study.dataset().choices["option"].to_list() == [name]


@pytest.mark.parametrize(
    ("own", "file"),
    [("0::/jobs/7\n", "jobs/memory.max"), ("4:memory:/gone\n", "memory/memory.limit_in_bytes")],
)
def test_a_containers_limit_counts(folder, monkeypatch, own, file):
    folder.save(file, f"{2**23}\n")
    folder.save("memory.max", "max\n")
    monkeypatch.setattr(limits, "_CGROUPS", folder.path)
    monkeypatch.setattr(limits, "_OWN_CGROUPS", folder.save("own", own))
    assert limits.total_memory() == 2**23
    with pytest.raises(LimitError, match=r"Reading ties\.csv would need"):
        folder.read("ties.csv", "source,target\n" + "a,b\n" * 2**21)


PEAK = """
import resource, sys
from coterie import files
files.read(sys.argv[2])
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
files.read(sys.argv[1])
unit = 1 if sys.platform == "darwin" else 1024
print(unit * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before))
"""


@pytest.mark.parametrize(("rows", "items"), [(2_000_000, 0), (300_000, 30)])
def test_reading_takes_no_more_memory_than_the_guard_assumes(folder, rows, items):
    number = pl.int_range(rows)
    columns = {f"Q{item}": (number + item) % 5 for item in range(items)}
    frame = pl.select(
        **{"person": number, **columns} if items else {"from": number, "to": -number - 1}
    )
    frame.write_csv(large := folder.path / "large.csv")
    frame.head(9).write_csv(small := folder.path / "small.csv")
    # A child inherits the peak of its parent, so a small process stands between.
    between = "import subprocess, sys; subprocess.run([sys.executable, '-c', *sys.argv[1:]])"
    peak = int(subprocess.check_output([sys.executable, "-c", between, PEAK, large, small]))
    assumed = text.memory_per_byte(large.read_bytes()[: 2**16]) * large.stat().st_size
    assert assumed / 6 < peak < assumed
