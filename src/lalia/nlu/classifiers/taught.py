"""Confidences are calibrated for new messages, so they would undersell the examples themselves."""

import hashlib
from collections.abc import Container, Sequence

from lalia.neural.ops import Array
from lalia.project.nlu.words import wording

_DOUBT_LEFT = 0.01


def taught_digests(texts: Sequence[str], labels: Sequence[str]) -> list[str]:
    """Of the examples that have one label only."""
    found: dict[str, set[str]] = {}
    for text, label in zip(texts, labels, strict=True):
        found.setdefault(_plain(text), set()).add(label)
    return sorted(_digest(text, *names) for text, names in found.items() if len(names) == 1)


def sure_if_taught(
    confidences: Array, text: str, labels: Sequence[str], taught: Container[str]
) -> Array:
    best = int(confidences.argmax())
    if _digest(_plain(text), labels[best]) in taught:
        confidences *= _DOUBT_LEFT
        confidences[best] += 1 - _DOUBT_LEFT
    return confidences


def _plain(text: str) -> str:
    return wording(text).rstrip(" .!?\N{IDEOGRAPHIC FULL STOP}") or text


def _digest(text: str, label: str) -> str:
    return hashlib.sha256(f"{text}\n{label}".encode(errors="replace")).hexdigest()[:12]
