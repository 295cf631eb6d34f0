"""Walks the domain as it is written, where each text knows its line."""

from collections.abc import Iterator

from lalia.project.yaml.nodes import Node


def texts_in(node: Node) -> Iterator[Node]:
    if isinstance(node.value, str):
        yield node
    elif isinstance(node.value, dict | list):
        for child in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from texts_in(child)


def parts_of(response: Node, *keys: str) -> Iterator[Node]:
    """What its variations have under these keys."""
    for variation in response.value if isinstance(response.value, list) else ():
        if isinstance(variation.value, dict):
            yield from (part for key, part in variation.value.items() if key.lower() in keys)
        elif "text" in keys:
            yield variation
