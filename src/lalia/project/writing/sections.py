"""Adds names, responses, stories, rules and test cases. Empty bytes stand for a new file."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from lalia.project.writing.document import Document, EditError
from lalia.project.writing.splices import FORMAT_VERSION, extend_section
from lalia.project.yaml.nodes import Node


def add_name(content: bytes, key: Literal["intents", "entities", "actions"], name: str) -> bytes:
    """A name that is listed already changes nothing."""
    document = Document(content)
    listed = section(document, key, list).named_entries()
    if (name := checked_name(name)) in (other for other, _ in listed):
        return content
    return extended(document, key, [name])


def add_response(content: bytes, name: str, variations: Sequence[Mapping[str, Any]]) -> bytes:
    document, name = Document(content), checked_name(name)
    if not name.startswith("utter_") or not variations:
        raise EditError("A response needs a name that starts with 'utter_', and something to say.")
    if existing := section(document, "responses", dict).entries().get(name):
        raise EditError(f"The response '{name}' is on line {existing.at.line} already.")
    return extended(document, "responses", {name: [dict(variation) for variation in variations]})


def append_item(content: bytes, key: str, item: Mapping[str, Any]) -> bytes:
    """Appends a story, rule or test case, such as `{"rule": "greet", "steps": [...]}`."""
    return extended(Document(content), key, [dict(item)])


def extended(document: Document, key: str, new: list[Any] | dict[str, Any]) -> bytes:
    section(document, key, type(new))
    key = document.spelling(key)

    def change(data: dict[str, Any]) -> None:
        if document.root is None:
            data["version"] = FORMAT_VERSION
        old: Any = data.get(key) or type(new)()
        data[key] = old | new if isinstance(new, dict) else old + new

    return document.edited(extend_section(document, key, new), change)


def section(document: Document, key: str, shape: type) -> Node:
    node = document.node.entries().get(document.spelling(key)) or document.node.nothing(key)
    if node.value not in (None, [], {}) and not isinstance(node.value, shape):
        wanted = "a list" if shape is list else "'key: value' pairs"
        raise EditError(f"'{key}' on line {node.at.line} should be {wanted}. Fix that first.")
    return node


def checked_name(name: str) -> str:
    if len(name.strip().splitlines()) != 1:
        raise EditError("A name should be one line of text.")
    return name.strip()
