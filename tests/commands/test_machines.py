"""Machines unlike a developer's: containers, read-only installs, code pages, and absurd input."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import run

import coterie
from coterie.core.errors import InputError

INSTALL = Path(coterie.__file__).parent
SOCIONICS = INSTALL / "demos/socionics"


def confined(mounts):
    """A launcher that makes these mounts first, in a namespace that only its command sees."""
    namespace = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.call([*namespace, "true"]):
        pytest.skip("Private mounts need Linux's namespaces.")
    return [*namespace, "sh", "-ec", f'{mounts}; exec "$@"', "-"]


def test_a_containers_quota_and_memory_limit_count():
    container = confined(
        "mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory;"
        "echo 50000 100000 > cpu.max;"
        "echo 4294967296 | tee memory.max > memory/memory.limit_in_bytes"
    )
    code = (
        "from coterie.core.job import Job; from coterie.server.config import Memory;"
        "print(Job().threads, sum(Memory.for_machine()))"
    )
    variables = os.environ | {"COTERIE_THREADS": "", "COTERIE_DB_MEMORY": ""}
    said = subprocess.check_output([*container, sys.executable, "-c", code], env=variables)
    assert said.split() == [b"1", b"1536"]


def test_a_read_only_install_with_no_writable_home_runs(cli, connection, tmp_path):
    launcher = confined(f'mount --bind -o ro "{INSTALL}" "{INSTALL}"; mount -t tmpfs -o ro none ~')
    (home := tmp_path / "home").mkdir()
    unset = dict.fromkeys(
        ["COTERIE_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "NUMBA_CACHE_DIR"], ""
    )
    homeless = cli.through(*launcher, HOME=home, **unset)
    assert "Set COTERIE_HOME" in homeless("db", "start", status=1).stderr

    command = homeless.through(
        *launcher, NEO4J_URI=connection.uri, NEO4J_PASSWORD=connection.password
    )
    command("ingest", *SOCIONICS.glob("*.csv"), SOCIONICS / "model.toml")
    inferred = command("infer", "types", "--method", "propagation", PYTHONPROFILEIMPORTTIME=1)
    assert "numerics.kernel_cache" in inferred.stderr  # It had to compile.
    assert "Itu" in command("export", "types").stdout


def test_output_is_utf_8_whatever_the_code_page(bare_cli, cli):
    assert "α" in bare_cli("simulate", "--help", PYTHONIOENCODING="cp1252").stdout
    assert "λ" in cli("query", "RETURN 'λ' AS letter", PYTHONIOENCODING="cp1252").stdout
    assert "λ" in bare_cli("λ", status=2, PYTHONIOENCODING="cp1252").stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("names = " + "[" * 5000 + "]" * 5000, "too deeply"),
        ("names = " + "{a = " * 5000 + "1" + "}" * 5000, "too deeply"),
        ("names = " + "[" * 100 + "]" * 100, "types.names is nested"),
        ("names" + ".a" * 900 + " = 1", "types.names is nested"),
        ("tolerance = " + "9" * 5000, "too many digits"),
        ("names = [0x" + "f" * 5000 + "]", "types.names is too large"),
        ("tolerance = 1e999", "finite"),
    ],
    ids=lambda text: text[:20],
)
def test_absurd_settings_are_refused(line, cause):
    with pytest.raises(InputError, match=cause):
        coterie.Settings.from_toml(f"[types]\n{line}")


@pytest.mark.parametrize("option", ["match_length", "rounds", "sessions", "seed"])
def test_absurd_numbers_are_refused(option):
    with pytest.raises(InputError, match=r"2\^63"):
        coterie.simulate({"objective": 2}, **{option: 10**30})


def test_an_absurd_option_is_refused(study, cli):
    study.ingest(*SOCIONICS.glob("*.csv"), SOCIONICS / "model.toml")
    study.infer("types")
    for command in (["suggest"], ["export", "ranking", "--type", "TeSi"]):
        done = cli(*command, "--top", 10**30, status=None)
        assert done.stdout or "too large" in done.stderr


@pytest.mark.parametrize("threads", ["0", "two", "9" * 5000], ids=len)
def test_an_absurd_number_of_threads_is_refused(monkeypatch, threads):
    monkeypatch.setenv("COTERIE_THREADS", threads)
    with pytest.raises(InputError, match="COTERIE_THREADS must be"):
        coterie.simulate({"objective": 2})


def test_uv_installs_only_from_where_pip_would():
    mirrors = ":env:.index-url='http://near.example'\nglobal.index-url='http://far.example'\n"
    assert run.settings_for_uv("global.timeout='9'\n") == {}
    assert run.settings_for_uv(mirrors) == {"UV_DEFAULT_INDEX": "http://near.example"}
    assert run.settings_for_uv(mirrors + "install.no-index='true'\n") is None
