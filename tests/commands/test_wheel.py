"""An installed Coterie has all that a checkout has."""

import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[2]
PACKAGES = {"engine/coterie": "coterie", "cypher": "coterie/cypher"}
BUILD = "from setuptools.build_meta import build_wheel; build_wheel('dist')"


def test_the_wheel_holds_every_module_query_template_and_demo(tmp_path):
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    wanted = set()
    for folder, package in PACKAGES.items():
        shutil.copytree(ROOT / folder, tmp_path / folder)
        wanted |= {
            f"{package}/{path.relative_to(tmp_path / folder).as_posix()}"
            for path in (tmp_path / folder).rglob("*")
            if path.is_file() and "__pycache__" not in path.parts
        }
    subprocess.run([sys.executable, "-c", BUILD], cwd=tmp_path, check=True)
    with ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted
    assert {"coterie/server/jars.txt", "coterie/cypher/schema.cypher"} < wanted
