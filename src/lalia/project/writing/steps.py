"""Replaces, inserts and removes steps of a story or rule that is there already."""

import re
from bisect import bisect_right
from typing import Any

from lalia.project.writing import rendering, splices
from lalia.project.writing.document import Document, EditError, Splice, value_of
from lalia.project.writing.layout import column, indentation


class Steps:
    """The steps of the story or rule that has one on this line. `index` is that one's."""

    def __init__(self, content: bytes, line: int) -> None:
        self._document = document = Document(content)
        starts = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", document.text))]
        for key in map(document.spelling, ("stories", "rules")):
            section = value_of(document.root, key)
            for number, story in enumerate(section.children if section else ()):
                for name, part in story.entries:
                    steps = part.children if name.text.lower() == "steps" else []
                    lines = [bisect_right(starts, step.start) for step in steps]
                    if lines.count(line) == 1:
                        self._path, self._key, self._part = (key, number, name.text), name, part
                        self.index = lines.index(line)
                        self.data = self._within(document.node.plain())
                        return
        raise EditError(f"Line {line} is not a step of its own in a story or rule.")

    def replaced(self, start: int, stop: int, new: list[dict[str, Any]]) -> bytes:
        """An action that takes another's place keeps that line, with its comment."""
        text, steps = self._document.text, self._part.children
        way: list[Splice] = []
        kept, inserted = start, new
        name = value_of(steps[start], "action") if start < stop else None
        if name and new and list(new[0]) == list(self.data[start]) == ["action"]:
            way.append((name.start, name.end, rendering.flow(new[0]["action"])))
            kept, inserted = start + 1, new[1:]
        for index in range(kept, stop):
            way += splices.remove_item(text, self._part, index)
        if inserted:
            way.append(self._insertion(kept, inserted))

        def change(data: Any) -> None:
            self._within(data)[start:stop] = new

        return self._document.edited(way, change)

    def _insertion(self, index: int, new: list[dict[str, Any]]) -> Splice:
        text, part = self._document.text, self._part
        style = indentation(text, part, self._document.root)
        lines = [line for step in new for line in rendering.item_lines(step, style)]
        depth = column(text, part.start)
        at = splices.next_line(text, (part.children[index - 1] if index else self._key).end)
        return splices.insert_lines(text, at, rendering.indented(lines, depth))

    def _within(self, data: Any) -> list[Any]:
        key, number, name = self._path
        steps: list[Any] = data[key][number][name]
        return steps
