import asyncio

from coterie.web.turns import Turns


def test_a_score_passes_waiting_pages_and_a_slow_page_holds_up_nobody():
    async def order():
        turns, begun, scored = Turns(), [], asyncio.Event()

        async def ask(name):
            async with turns.taken(urgent=name == "score"):
                begun.append(name)
                if name == "slow":
                    await scored.wait()
                elif name == "score":
                    scored.set()

        await asyncio.wait_for(asyncio.gather(*map(ask, ["slow", "page", "page", "score"])), 30)
        return begun

    assert asyncio.run(order()) == ["slow", "score", "page", "page"]
