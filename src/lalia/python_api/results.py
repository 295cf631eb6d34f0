"""What a bot gives back, as typed values in place of the wire's JSON."""

from typing import Any, Self

from msgspec import Struct

from lalia.agent.outgoing import as_list
from lalia.events import Json


class Entity(Struct, frozen=True):
    name: str
    value: Any
    start: int | None = None
    end: int | None = None
    role: str | None = None
    group: str | None = None

    @classmethod
    def from_json(cls, found: Json) -> Self:
        return cls(found["entity"], *map(found.get, ("value", "start", "end", "role", "group")))


class Parse(Struct, frozen=True):
    text: str  # without outer whitespace; entities' places count from here
    intent: str | None
    confidence: float
    entities: list[Entity]
    ranking: dict[str, float]  # best first
    json: Json  # all of it, as `/model/parse` gives it

    @classmethod
    def from_json(cls, parsed: Json) -> Self:
        intent = parsed["intent"]
        entities = [Entity.from_json(found) for found in parsed["entities"]]
        ranking = {other["name"]: other["confidence"] for other in parsed["intent_ranking"]}
        return cls(parsed["text"], intent["name"], intent["confidence"], entities, ranking, parsed)


class Button(Struct, frozen=True):
    title: str
    payload: str  # the message that presses it
    json: Json  # with any further keys, such as a `url`

    @classmethod
    def from_json(cls, given: Any) -> Self:
        button = given if isinstance(given, dict) else {"title": given}
        title = str(button.get("title", ""))
        return cls(title, str(button.get("payload") or title), button)


class Reply(Struct, frozen=True):
    """One message, as the REST channel would send it."""

    text: str | None = None
    buttons: list[Button] = []
    image: str | None = None
    attachment: Any = None
    custom: Any = None

    @classmethod
    def from_json(cls, message: Json) -> Self:
        given = message.get("buttons") or []  # an action can put anything here
        buttons = [Button.from_json(b) for b in as_list(given)]
        others = map(message.get, ("image", "attachment", "custom"))
        return cls(message.get("text"), buttons, *others)
