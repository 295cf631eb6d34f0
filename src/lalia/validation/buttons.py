"""The intents and entities that responses' buttons send."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from lalia.dialogue.responses import fill_text
from lalia.project.loader import Project
from lalia.project.yaml.nodes import Node
from lalia.validation.written import parts_of, texts_in

PLACEHOLDER = re.compile(r"(?<!\{)\{([^\W\d][\w-]*)\}")
_PAYLOAD = re.compile(r"/(?P<intent>[^{@]*)(?:@[\d.]*)?(?P<json>.*)", re.S)


class Button(NamedTuple):
    node: Node  # of its payload
    intent: str
    entities: list[str] | None  # None where the JSON is broken


def buttons_of(project: Project) -> Iterator[Button]:
    for response in project.written.get("responses", {}).values():
        for part in parts_of(response, "buttons", "quick_replies", "elements"):
            for node in texts_in(part):
                if node.key.lower() == "payload" and (button := _button(node)):
                    yield button


def _button(node: Node) -> Button | None:
    """None for a payload that is plain text, or whose intent comes from a slot."""
    match = _PAYLOAD.match(node.value)
    if not match or PLACEHOLDER.match(match["json"]):
        return None
    values = dict.fromkeys(PLACEHOLDER.findall(node.value), 0)
    filled = fill_text(match["json"], values)
    try:
        entities = list(
            msgspec.json.decode(filled[: filled.rfind("}") + 1] or filled or "{}", type=dict)
        )
    except (msgspec.DecodeError, RecursionError):
        entities = None
    return Button(node, match["intent"].strip(), entities)
