"""A small study with a run of each model, behind the real `coterie serve`."""

import signal
import time
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import polars as pl
import requests

import coterie

MARKUP = "<img src=x onerror=\"document.title='ran'\">"
AWKWARD = "a/b?c=d&e#f</script>"


def two_camps():
    """Two cliques of six, joined by one tie. One member of each is known."""
    ids = [f"p{number}" for number in range(11)] + [AWKWARD]
    pairs = [(a, b) for a in range(12) for b in range(a) if a // 6 == b // 6] + [(5, 6)]
    source, target = np.array(ids)[np.array(pairs).T]
    names = ["Søren Åberg", "María-José", MARKUP] + [None] * 9
    table = [[1.3, 1], [1, 1.3]]
    return {
        "people": pl.DataFrame({"person": ids, "name": names, "town": [*"nnnnnnssssss"]}),
        "ties": pl.DataFrame({"source": source, "target": target}),
        "beliefs": pl.DataFrame(
            {"person": ["p0", "p10"], "variable": "type", "value": ["honest", "fraud"]}
        ),
        "choices": pl.DataFrame({"person": ids, "option": ["tea"] * 6 + ["gin"] * 6}),
        "games": pl.DataFrame({"person": "p1", "move": [*"CCD"], "partner_move": [*"CDD"]}),
        "settings": {
            "types": {"names": ["honest", "fraud"], "ties": {"tie": table}},
            "features": {"ignore": ["town"]},
            "groups": {"min": 2, "max": 2, "method": "variational"},
            "cooperation": {"mind": "objective"},
        },
    }


@dataclass(frozen=True)
class App:
    study: coterie.Study
    address: str

    def request(self, method, path, status=200, *, json=None, headers=None, **query):
        with requests.Session() as session:
            session.trust_env = False
            reply = session.request(method, self.address + path, query, json=json, headers=headers)
        assert reply.status_code == status, reply.text[-2_000:]
        return reply

    def get(self, path, status=200, **query):
        return self.request("GET", f"api/{path}", status, **query).json()

    def post(self, path, body=None, status=200, **query):
        return self.request("POST", f"api/{path}", status, json=body, **query).json()

    def until(self, holds):
        deadline = time.monotonic() + 120
        while not holds():
            assert time.monotonic() < deadline
            time.sleep(0.05)


@contextmanager
def serving(command, study):
    server = command.spawn("serve", "--study", study.name)
    try:
        address = server.stdout.readline().strip()
        assert address, server.stderr.read()
        yield App(study, address)
    finally:
        server.send_signal(signal.SIGINT)
        _, said = server.communicate(timeout=60)
    assert server.returncode == 0 and "Traceback" not in said, said
