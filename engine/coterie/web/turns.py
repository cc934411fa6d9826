"""Questions are answered one at a time, and scores go first, since a program waits on each.

Python runs one thread at once, so questions that are answered side by side all finish late.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, Request

# Several times what a usual question takes. After it, a slow one holds up nobody.
_TURN_SECONDS = 0.2


class Turns:
    def __init__(self) -> None:
        self._answering, self._next_page = asyncio.Lock(), asyncio.Lock()

    @asynccontextmanager
    async def taken(self, *, urgent: bool) -> AsyncIterator[None]:
        held = [self._answering] if urgent else [self._next_page, self._answering]
        for lock in held:
            await lock.acquire()

        def release() -> None:
            while held:
                held.pop().release()

        lapse = asyncio.get_running_loop().call_later(_TURN_SECONDS, release)
        try:
            yield
        finally:
            lapse.cancel()
            release()


async def _in_turn(request: Request) -> AsyncIterator[None]:
    async with request.app.state.turns.taken(urgent=False):
        yield


async def _first(request: Request) -> AsyncIterator[None]:
    async with request.app.state.turns.taken(urgent=True):
        yield


IN_TURN, FIRST = [Depends(_in_turn, scope="function")], [Depends(_first, scope="function")]
