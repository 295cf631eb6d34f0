"""Finds a sender's conversation, and commits a turn to it with all that follows from the turn."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from lalia import events as ev
from lalia.agent.channel import Channel
from lalia.agent.ownership import for_channel, for_operator
from lalia.agent.reminders import reminder_changes
from lalia.agent.replies import reply_jobs
from lalia.agent.trackers import Trackers
from lalia.agent.turn import Turn
from lalia.stores.store import Commit, Conversation, Job, Store
from lalia.stores.turn_format import encode_turn


class Conversations:
    def __init__(self, store: Store, publishes: bool) -> None:
        self.trackers = Trackers(store)
        self.open_channels = {""}  # those on which anybody can use any id
        self._store, self._publishes = store, publishes

    async def find(self, sender_id: str, channel: Channel | None) -> Conversation:
        """With no channel, it is the operator who asks. One not stored yet has no turns."""
        found = await self._store.find(sender_id)
        if channel:
            return for_channel(found, sender_id, channel)
        return for_operator(found, sender_id, self.open_channels)

    async def commit(
        self, before: Conversation, turn: Turn, outlet: Channel | None, job: Job | None
    ) -> Sequence[Job]:
        """The `outlet` sends the replies, and `job` caused the turn. Gives the new jobs."""
        events = turn.new_events()
        if not events and not turn.replaces_history:
            if job:
                await self._store.finish(job)
            return []
        is_fresh = turn.replaces_history or any(isinstance(e, ev.SessionStarted) for e in events)
        after = replace(
            before,
            turns=before.turns + 1,
            session_start=before.turns if is_fresh else before.session_start,
            updated=max(time.time(), before.updated + 1e-4),  # even if a worker's clock is behind
        )
        added, removed = await reminder_changes(turn.with_effects(events), after, self._store)
        if outlet:
            added += reply_jobs(turn.said(), outlet, after)
        if job and job not in removed:
            removed.append(job)
        commit = Commit(
            after, encode_turn(events), added, removed, self._publishes, turn.replaces_history
        )
        await self._store.commit(commit)
        self.trackers.remember(commit, turn.tracker)
        return added
