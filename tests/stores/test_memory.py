"""The in-memory store's limit."""

import pytest
from support.stored import begin, job, say

from lalia.stores.memory import InMemoryStore

QUEUE = "reminder:rest"
TEXT = "x" * 100_000  # ten of these fit in the store


@pytest.fixture
def store():
    return InMemoryStore(max_megabytes=1)


async def senders(store):
    return {conversation.sender_id async for conversation in store.conversations()}


async def test_the_idlest_are_forgotten(store, caplog):
    first = await say(store, begin("first"), TEXT)
    for number in range(20):
        await say(store, begin(str(number)), TEXT)
        first = await say(store, first)
    assert await senders(store) == {"first", *map(str, range(11, 20))}
    assert [record.levelname for record in caplog.records] == ["WARNING"]


@pytest.mark.parametrize("sender", ["{}", "ann"], ids=["many senders", "one sender"])
async def test_the_outbox_stays_within_the_limit_and_each_outage_is_logged(store, caplog, sender):
    for outage in (1, 2):
        for name in map(sender.format, range(32)):
            [conversation] = await store.find(name) or [begin(name)]
            await say(store, conversation, TEXT, is_published=True)
        waiting = await store.unpublished(99)
        assert 0 < len(waiting) <= 5
        assert caplog.text.count("dropping events") == outage
        await store.mark_published(waiting)


async def test_waiting_jobs_stay_within_the_limit(store):
    for number in range(30):
        await store.accept(job(str(number), payload=TEXT.encode()))
    assert set(await store.waiting(QUEUE, 1000, 99)) == set(map(str, range(20, 30)))


async def test_what_is_done_or_deleted_takes_no_room(store, caplog):
    conversation = await say(store, begin())
    for _ in range(20):
        await store.accept(message := job(payload=TEXT.encode()))
        parts = {"finished_jobs": [message], "replaces_history": True, "is_published": True}
        conversation = await say(store, conversation, TEXT, **parts)
        await store.mark_published(await store.unpublished(9))
        await say(store, begin("erased"), TEXT, new_jobs=[job("erased")], is_published=True)
        await store.erase("erased")
        await say(store, begin("pruned", updated=-1.0), TEXT)
        await store.prune(0)
    assert (await senders(store), caplog.text) == ({"ann"}, "")
