"""Finds buttons that the bot has shown. They are read from the stored conversation, so any worker
finds them, also after a restart, and they go when the conversation is erased."""

import hashlib
import logging
import re
from collections.abc import AsyncIterator

from msgspec.structs import replace

from lalia.events import BotUttered
from lalia.server.channels.messaging.lengths import utf8_length
from lalia.server.channels.messaging.rendering import offered
from lalia.stores.store import Store
from lalia.stores.turn_format import decode_turns

logger = logging.getLogger(__name__)
_TICKET = re.compile(r"lalia1:[0-9a-f]{32}")
_PAGE_TURNS = 20


def fit_payload(payload: str, most_bytes: int) -> str:
    """One that is too long for the platform is replaced by a ticket, for `Offers.payload`."""
    return payload if utf8_length(payload) <= most_bytes else _ticket(payload)


def _ticket(payload: str) -> str:
    return f"lalia1:{hashlib.sha256(payload.encode()).hexdigest()[:32]}"


class Offers:
    def __init__(self, store: Store, channel: str) -> None:
        self._store, self._channel = store, channel

    async def payload(self, sender_id: str, pressed: str) -> str | None:
        if not _TICKET.fullmatch(pressed):
            return pressed
        async for said in self._turns_with_replies(sender_id):
            for button in (button for event in said for button in offered(event)):
                if _ticket(button.payload) == pressed:
                    return button.payload
        logger.warning("A button on %s is ignored: its conversation is gone.", self._channel)
        return None

    async def last_said(self, sender_id: str) -> list[BotUttered]:
        return await anext(self._turns_with_replies(sender_id), [])

    async def _turns_with_replies(self, sender_id: str) -> AsyncIterator[list[BotUttered]]:
        """The latest first."""
        for conversation in await self._store.find(sender_id):
            if conversation.channel != self._channel:
                continue
            for end in range(conversation.turns, 0, -_PAGE_TURNS):
                start = max(end - _PAGE_TURNS, 0)
                page = await self._store.turns(replace(conversation, turns=end), start)
                for turn in reversed(page):
                    if said := [e for e in decode_turns([turn]) if isinstance(e, BotUttered)]:
                        yield said
