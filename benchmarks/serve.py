"""A person's page and a newcomer's score over HTTP, from eight clients, while a run is written.

python -m benchmarks.serve [--people N] [--ties N] [--seconds S]

Meanwhile one person is labelled, and another process infers again. An answer counts as mixed if
the same question ever got a different one under the same run's number.
"""

import argparse
import json
import re
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import requests

import coterie
from benchmarks import studies
from benchmarks.harness import print_table
from benchmarks.server import warm_server

CLIENTS = 8
QUESTIONS = 150
STUDY = "served"
COMMAND = [sys.executable, "-m", "coterie", "--study"]


@dataclass(frozen=True)
class Asked:
    """`run` is None if the request failed."""

    kind: str
    question: int
    seconds: float
    run: int | None
    answer: str


def page(session: requests.Session, address: str, people: np.ndarray) -> tuple[int, str]:
    reply = session.get(f"{address}person?id=p{people[0]}")
    reply.raise_for_status()
    [run] = re.findall(r'data-runs="(\d+)"', reply.text)
    return int(run), reply.text.partition('<div class="c-figures">')[2]


def score(session: requests.Session, address: str, people: np.ndarray) -> tuple[int, str]:
    ties = [{"source": "newcomer", "target": f"p{other}"} for other in people]
    reply = session.post(f"{address}api/score", json={"ties": ties})
    reply.raise_for_status()
    return reply.json()["runs"]["types"], json.dumps(reply.json()["scores"])


def load(address: str, people: int, clients: int, going: Callable[[], bool]) -> list[Asked]:
    """Each client asks for a page or a score, and asks again as soon as it has the answer."""
    questions = np.random.default_rng(0).integers(people, size=(QUESTIONS, 10))

    def client(seed: int) -> list[Asked]:
        rng, asked = np.random.default_rng(seed), []
        with requests.Session() as session:
            session.trust_env = False
            while going():
                ask, question = (page, score)[rng.integers(2)], int(rng.integers(QUESTIONS))
                began = time.perf_counter()
                try:
                    run, answer = ask(session, address, questions[question])
                except requests.RequestException as error:
                    run, answer = None, str(error)
                seconds = time.perf_counter() - began
                asked.append(Asked(ask.__name__, question, seconds, run, answer))
        return asked

    with ThreadPoolExecutor(clients) as pool:
        return [one for asked in pool.map(client, range(clients)) for one in asked]


def rows(title: str, asked: list[Asked], every: list[Asked]) -> Iterator[dict[str, object]]:
    answers = defaultdict(set)
    for one in every:
        answers[one.kind, one.question, one.run].add(one.answer)
    for kind in ("page", "score"):
        own = [one for one in asked if one.kind == kind]
        median, high, most = 1000 * np.quantile([one.seconds for one in own], [0.5, 0.95, 1])
        yield {
            "load": title,
            "question": kind,
            "requests": len(own),
            "median ms": median,
            "95% ms": high,
            "longest ms": most,
            "runs seen": len({one.run for one in own} - {None}),
            "failed": sum(one.run is None for one in own),
            "mixed": sum(len(answers[kind, one.question, one.run]) > 1 for one in own if one.run),
        }


@contextmanager
def served() -> Iterator[str]:
    with subprocess.Popen([*COMMAND, STUDY, "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)


def within(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end


def measure(address: str, study: coterie.Study, people: int, seconds: float) -> None:
    load(address, people, 1, within(1))
    loads = {
        "1 client": load(address, people, 1, within(seconds / 2)),
        "8 clients": load(address, people, CLIENTS, within(seconds)),
    }
    with ThreadPoolExecutor(1) as pool:
        rerun = pool.submit(infer_again, study, address)
        loads["8 clients and a run"] = load(address, people, CLIENTS, lambda: not rerun.done())
        rerun.result()
    every = [one for asked in loads.values() for one in asked]
    found = [row for title, asked in loads.items() for row in rows(title, asked, every)]
    print_table(f"{people:,} people", found)


def infer_again(study: coterie.Study, address: str) -> None:
    """Until the server has answered from the new run for a second."""
    study.label("p0", "t1" if len(study.runs()) % 2 else "t0")
    subprocess.run([*COMMAND, study.name, "infer", "types"], stdout=subprocess.DEVNULL, check=True)
    latest = study.runs()["run"].max()
    with requests.Session() as session:
        session.trust_env = False
        while session.get(f"{address}api/status").json()["runs"]["types"] < latest:
            time.sleep(0.2)
    time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--ties", type=int, default=500_000)
    parser.add_argument("--seconds", type=float, default=6)
    given = parser.parse_args()
    with warm_server() as scratch:
        study = coterie.Study(STUDY)
        study.ingest(studies.labelled(scratch / STUDY, given.people, given.ties))
        study.infer("types")
        with served() as address:
            measure(address, study, given.people, given.seconds)


if __name__ == "__main__":
    main()
