"""Takes Messenger's events, and sends the replies through the Send API."""

import hmac
import re
from collections.abc import Sequence

from aiohttp import web
from msgspec import field

from lalia.agent.agent import Agent
from lalia.agent.channel import Incoming, SendError
from lalia.events import BotUttered, Json
from lalia.project.options import Options
from lalia.server.channels.facebook.events import Batch, Event, Message
from lalia.server.channels.facebook.rendering import MessengerRendering
from lalia.server.channels.messaging.channel import PlatformChannel, Url
from lalia.server.channels.messaging.client import Answer
from lalia.server.channels.messaging.pace import Pace
from lalia.server.http.wire import read_body

# Outages, rate limits and wrong tokens, most of which come with status 400 or 403.
_PASSING_CODES = (1, 2, 4, 17, 32, 102, 190, 341, 613, 1200, 80006)
_MINUTES_TO_WAIT = re.compile(r'"estimated_time_to_regain_access"\s*:\s*(\d+)')


class FacebookOptions(Options):
    verify: str
    secret: str
    page_access_token: str = field(name="page-access-token")
    api_url: Url = "https://graph.facebook.com/v25.0"


class FacebookChannel(PlatformChannel[FacebookOptions]):
    name = "facebook"
    options_type = FacebookOptions

    def __init__(self, options: FacebookOptions, agent: Agent) -> None:
        super().__init__(options, agent)
        self._overall, self._recordings = Pace(300, 1), Pace(10, 1)

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/webhook", self.subscribe), web.post("/webhook", self.receive)]

    async def subscribe(self, request: web.Request) -> web.Response:
        self.verify(
            request.query.get("hub.verify_token", ""), self.options.verify, check="'verify'"
        )
        return web.Response(text=request.query.get("hub.challenge", ""))

    async def receive(self, request: web.Request) -> web.Response:
        body = await read_body(request)
        valid = "sha256=" + hmac.digest(self.options.secret.strip().encode(), body, "sha256").hex()
        self.verify(request.headers.get("X-Hub-Signature-256", ""), valid, check="'secret'")
        for entry in (self.parse(body, Batch) or Batch()).entry:
            for listed in entry.messaging:
                if event := self.parse(listed, Event):
                    await self._take(event)
        return web.Response(text="success")

    def render(self, said: Sequence[BotUttered]) -> list[Json]:
        return [message for event in said for message in MessengerRendering(event)]

    async def send(self, sender_id: str, address: Json, message: Json) -> None:
        match message:
            case {"sender": {"id": other}}:  # how a custom message names another recipient
                sender_id = other
        match message:
            case {"attachment": {"type": "audio" | "video"}}:
                await self._recordings.wait()
        content = {key: value for key, value in message.items() if key != "sender"}
        await self._call(sender_id, {"messaging_type": "RESPONSE", "message": content})

    async def _take(self, event: Event) -> None:
        message = event.message or Message()
        if not event.sender or message.is_echo:
            return
        sender_id, choice = event.sender.id, event.postback or message.quick_reply
        if choice and choice.payload:
            text = await self.offers.payload(sender_id, choice.payload)
        else:
            text = message.text or message.file_url
        delivery = message.mid or (choice and choice.mid) or f"{event.timestamp} {text}"
        if text and await self.accept(Incoming(sender_id, text), delivery):
            self.in_background(self._call(sender_id, {"sender_action": "mark_seen"}))

    async def _call(self, recipient: str, fields: Json) -> None:
        await self._overall.wait()
        answer = await self.client.post(
            f"{self.options.api_url.rstrip('/')}/me/messages",
            params={"access_token": self.options.page_access_token.strip()},
            json={"recipient": {"id": recipient}, **fields},
        )
        if answer.status != 200 or "error" in answer.body:
            raise _refusal(answer)


def _refusal(answer: Answer) -> SendError:
    """The error's own message is left out, as it may quote the token or the text."""
    given = answer.body.get("error")
    error = given if isinstance(given, dict) else {}  # a gateway's may be a text
    codes = "".join(f", {key} {error[key]}" for key in ("code", "error_subcode") if key in error)
    may_pass = answer.may_pass or error.get("is_transient") or error.get("code") in _PASSING_CODES
    minutes = _MINUTES_TO_WAIT.findall(answer.headers.get("X-Business-Use-Case-Usage", ""))
    return SendError(
        f"Messenger refused a message (status {answer.status}{codes}).",
        is_final=not may_pass,
        retry_after=max([answer.retry_after, *(60 * int(found) for found in minutes)]),
    )
