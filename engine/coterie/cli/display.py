"""Notices and progress, both on standard error."""

import logging
import sys
import time
from threading import RLock

import click

from coterie.core.printable import printable

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 5.0
_WIDTH = 24


class Display:
    """A `Progress` callback: a bar on a terminal, and elsewhere a line every few seconds."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._drawn = False
        self._due: float | None = None

    def __call__(self, stage: str, done: float | None) -> None:
        now, live = time.monotonic(), sys.stderr.isatty()
        with self._lock:
            if self._due is None:
                self._due = now + (_QUIET_SECONDS if live else _LOG_SECONDS)
            if done == 1 and not self._drawn:
                return
            # A stage of unknown length may not report again, so a terminal shows it at once.
            if now < self._due and not (live and done is None):
                return
            self._due = now + (_REDRAW_SECONDS if live else _LOG_SECONDS)
            line = printable(stage)[:46] + ("..." if done is None else f" {done:4.0%}")
            if live:
                bar = "" if done is None else " [" + ("#" * int(done * _WIDTH)).ljust(_WIDTH) + "]"
                click.echo(f"\r{line}{bar}\x1b[K", err=True, nl=False)
                self._drawn = True
            else:
                click.echo(line, err=True)

    def close(self) -> None:
        """Take the bar away before anything else is printed."""
        with self._lock:
            if self._drawn:
                click.echo("\r\x1b[K", err=True, nl=False)
                self._drawn = False


display = Display()


def notice(text: str, *, warning: bool = False) -> None:
    display.close()
    click.secho(printable(text), err=True, fg="yellow" if warning else None)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage(), warning=record.levelno >= logging.WARNING)


def write_notices() -> None:
    log = logging.getLogger("coterie")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    # The driver logs what Coterie goes on to report in its own words.
    logging.getLogger("neo4j").addHandler(logging.NullHandler())
