"""A channel whose platform posts signed messages to us, and takes the replies through its API."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from lalia.agent.agent import Agent
from lalia.agent.channel import Incoming, SendError
from lalia.agent.refusals import BadMessageError
from lalia.project.options import SomeOptions
from lalia.server.channels.base import WebChannel
from lalia.server.channels.messaging.client import Client
from lalia.server.channels.messaging.offers import Offers
from lalia.server.http.wire import RequestError
from lalia.server.tokens import is_same_secret

T = TypeVar("T")
logger = logging.getLogger(__name__)

Url = Annotated[str, Meta(pattern=r"^https?://[^/\s]\S*$")]


class PlatformChannel(WebChannel[SomeOptions]):
    verifies_senders = True
    can_send = True

    def __init__(self, options: SomeOptions, agent: Agent, proxy: str | None = None) -> None:
        super().__init__(options, agent)
        self.client = Client(self.name.capitalize(), proxy)
        self.offers = Offers(agent.store, self.name)
        self._tasks: set[asyncio.Task[None]] = set()
        self._has_refused = False

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.client.close()

    async def accept(self, message: Incoming, delivery_id: str) -> bool:
        """Says whether the message is new. One that can never be answered must still be
        acknowledged, or the platform repeats it and holds back the rest."""
        try:
            return await self.agent.enqueue(message, self, delivery_id)
        except BadMessageError as error:
            logger.warning("A message on %s is dropped. %s", self.name, error)
            return False

    def parse(self, document: str | bytes | dict[str, Any], kind: type[T]) -> T | None:
        try:
            if isinstance(document, dict):
                return msgspec.convert(document, kind)
            return msgspec.json.decode(document, type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            logger.warning("An update on %s has an unknown form, and is ignored.", self.name)
            return None

    def verify(self, given: str, *valid: str, check: str) -> None:
        """`check` is what the operator should look at if the platform's own requests fail."""
        if any(is_same_secret(given, secret) for secret in valid):
            return
        level = logging.DEBUG if self._has_refused else logging.WARNING  # anybody can cause these
        logger.log(level, "A request to %s failed verification. Check %s.", self.name, check)
        self._has_refused = True
        raise RequestError(403, "Forbidden", "The request's signature or secret is wrong.")

    def in_background(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[None]:
        """For calls that nobody waits for, and that are not worth a second try."""

        async def run() -> None:
            try:
                await work
            except SendError as error:
                logger.debug("%s", error)

        self._tasks.add(task := asyncio.create_task(run()))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # it may be cancelled before it begins
        return task
