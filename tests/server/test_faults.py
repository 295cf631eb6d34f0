"""Two workers on PostgreSQL and Redis, while one thing after another is killed."""

import asyncio
import os
import re
import signal
from collections import Counter
from contextlib import nullcontext

import aiohttp
import pytest
import yaml
from support.counting_bot import counting_bot, said, waiting_workers
from support.projects import until
from support.running import RunningBot
from support.servers import PostgreSQL, Redis

MESSAGES, CONVERSATIONS = 10_000, 200
WRITERS = 2  # into each conversation at once, which makes the workers contend for its lock
AT_ONCE = 32
WHOLE_TURNS = re.compile(
    "action session_started action (user user_featurization action bot slot action )*"
)


@pytest.fixture
def cluster(tmp_path):
    with PostgreSQL() as postgresql, Redis("--appendonly", "no") as redis:
        endpoints = {"tracker_store": postgresql.fresh(), "lock_store": redis.fresh()}
        counting_bot(tmp_path, endpoints=yaml.safe_dump(endpoints))
        with RunningBot(tmp_path, "--workers", "2", "--enable-api") as bot:
            yield bot, postgresql, redis


class Load:
    def __init__(self, bot):
        self.bot, self.outcomes = bot, Counter()
        self.answers = {f"c{n}": [] for n in range(CONVERSATIONS)}
        self._places = asyncio.Semaphore(AT_ONCE)
        self._recovery = None

    async def run(self):
        await asyncio.gather(*map(self._converse, self.answers))

    async def _converse(self, sender):
        """After a failure its lock may be a dead worker's. It waits out that lease without taking
        a place, or all places would go to those who wait."""
        has_failed = False
        for number in range(MESSAGES // CONVERSATIONS // WRITERS):
            async with nullcontext() if has_failed else self._places:
                sending = (self._send(sender, f"{number}-{w}") for w in range(WRITERS))
                has_failed = not all(await asyncio.gather(*sending))

    async def _send(self, sender, note):
        """Never sent twice, as a request that failed may or may not have been stored."""
        try:
            status, replies = await self.bot.post_message(f'/count{{"note": "{note}"}}', sender)
        except aiohttp.ClientError:
            status = "no reply"
        self.outcomes[status] += 1
        if status != 200:
            if not self._recovery or self._recovery.done():  # one asks for all
                self._recovery = asyncio.create_task(until(self.is_ready, 120))
            await self._recovery
            return False
        [reply] = replies
        assert reply["text"].endswith(f" {note}")
        self.answers[sender].append(reply["text"])
        return True

    async def is_ready(self):
        try:
            return (await self.bot.call("GET", "/ready"))[0] == 200
        except aiohttp.ClientError:
            return False


async def test_no_answered_turn_is_lost_doubled_or_interleaved(cluster):
    bot, postgresql, redis = cluster
    load = Load(bot)

    def crash(server):
        server.kill()
        server.start()

    # The last workers die after Redis's last loss, so their locks end only with their leases.
    faults = [
        lambda: bot.workers()[0].kill(),
        lambda: crash(redis),  # every lock is lost while its holder goes on
        redis.restart,
        lambda: [worker.kill() for worker in bot.workers()],
        lambda: crash(bot),
        lambda: crash(postgresql),
        postgresql.restart,
    ]

    async def break_things():
        for number, fault in enumerate(faults, 1):
            share = MESSAGES * number // (len(faults) + 1)
            await until(lambda share=share: load.outcomes.total() >= share, 300)
            await asyncio.to_thread(fault)

    await asyncio.gather(load.run(), break_things())

    print(dict(load.outcomes))
    assert load.outcomes.keys() == {200, 503, "no reply"}
    assert load.outcomes[200] >= 0.9 * MESSAGES
    for sender, answers in load.answers.items():
        events = await bot.events(sender)
        assert WHOLE_TURNS.fullmatch("".join(f"{event['event']} " for event in events))
        totals, notes = zip(*map(str.split, said(events)), strict=True)
        heard = [e["parse_data"]["entities"][0]["value"] for e in events if e["event"] == "user"]
        assert list(map(int, totals)) == list(range(1, len(totals) + 1))
        assert heard == list(notes)
        assert len(set(notes)) == len(notes)
        assert set(answers) <= set(said(events))
        rounds = [
            int(note.split("-")[0])
            for note in notes
            if any(a.endswith(f" {note}") for a in answers)
        ]
        assert rounds == sorted(rounds)
    assert "Traceback" not in bot.log()


async def test_a_worker_that_lost_its_lock_cannot_overwrite_anothers_turn(cluster):
    bot, _, redis = cluster
    assert await bot.say("/count") == ["1"]
    slow = asyncio.create_task(bot.post_message('/wait{"note": "slow"}'))
    [stalled] = await until(lambda: waiting_workers(bot.root))
    os.kill(stalled, signal.SIGSTOP)
    await asyncio.to_thread(redis.restart)
    assert await bot.say('/count{"note": "quick"}') == ["2 quick"]
    (bot.root / "go").touch()
    os.kill(stalled, signal.SIGCONT)
    assert (await slow)[0] == 503
    assert said(await bot.events()) == ["1", "2 quick"]
