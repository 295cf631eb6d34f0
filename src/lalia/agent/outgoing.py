"""Splits what the bot says into the plain messages that REST clients and the shell get."""

from collections.abc import Iterable, Iterator
from typing import Any

from lalia.events import BotUttered, Json


def plain_messages(said: Iterable[BotUttered]) -> Iterator[Json]:
    for event in said:
        data, text = event.data or {}, "" if event.text is None else str(event.text)
        if choices := data.get("quick_replies") or data.get("buttons"):
            yield ({"text": text} if text else {}) | {"buttons": choices}
        elif text.strip():
            yield from ({"text": paragraph} for paragraph in text.strip().split("\n\n"))
        yield from ({key: data[key]} for key in ("custom", "image", "attachment") if data.get(key))
        for card in read_cards(data.get("elements")):
            caption = f"{card.get('title', '')} : {card.get('subtitle', '')}"
            yield {"text": caption, "buttons": card.get("buttons", [])}


def read_cards(elements: Any) -> list[Json]:
    """Actions can put anything here."""
    return [card for card in as_list(elements) if isinstance(card, dict) and card]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
