"""The shell that goes with the Compose file. No container is started."""

import os
import re
import subprocess
from pathlib import Path

import yaml

from coterie.server import locate

ROOT = Path(__file__).parents[2]


def test_the_manuals_recipe_keeps_its_first_password(tmp_path):
    recipe = re.search(r".*openssl rand.*", (ROOT / "docs/database.md").read_text("utf-8"))[0]
    (tmp_path / ".env").write_text("WORKERS=4")
    passwords = []
    for _ in range(2):
        subprocess.run(["sh", "-c", recipe], cwd=tmp_path, check=True)
        passwords.append(locate(tmp_path / ".env").password)
    assert passwords[0] == passwords[1] and len(passwords[0]) == 32
    assert (tmp_path / ".env").read_text().startswith("WORKERS=4\n")


def test_any_password_reaches_the_admin_tool_whole_and_goes_no_further(tmp_path):
    service = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["neo4j"]
    assert "NEO4J_AUTH" not in service["environment"]
    recorder = tmp_path / "su-exec"
    recorder.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > arguments\n')
    recorder.chmod(0o700)
    *shell, script = service["entrypoint"][3:]
    script = script.replace("$$", "$").replace("/startup/docker-entrypoint.sh neo4j", "env")
    password = "-a/b $c 'd/true"
    variables = {"PASSWORD": password, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    said = subprocess.check_output([*shell, script], cwd=tmp_path, env=variables, text=True)
    assert (tmp_path / "arguments").read_text().splitlines()[-2:] == ["--", password]
    assert "PATH=" in said and password not in said
