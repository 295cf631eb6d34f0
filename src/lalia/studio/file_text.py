"""A file as the editor holds it, and back: with its BOM and each line's own end."""

import re
from difflib import SequenceMatcher
from itertools import zip_longest

from lalia.errors import LaliaError

MAX_BYTES = 8 * 2**20
_LINE_END = re.compile(r"\r\n|\r|\n")


class FileText:
    def __init__(self, name: str, content: bytes) -> None:
        if len(content) > MAX_BYTES:
            raise LaliaError(f"{name} is over {MAX_BYTES >> 20} MB. Use another editor for it.")
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise LaliaError(f"{name} is not UTF-8. Save it as that in another editor.") from None
        self._bom = content.removesuffix(text.encode())
        self._lines, self._ends = _LINE_END.split(text), _LINE_END.findall(text)

    @property
    def text(self) -> str:
        return "\n".join(self._lines)

    def edited(self, text: str) -> bytes:
        lines = _LINE_END.split(text)
        ends = self._ends_of(lines)[: len(lines) - 1]
        for n in range(1, len(ends)):
            if (ends[n - 1], lines[n], ends[n]) == ("\r", "", "\n"):  # that would be one line end
                ends[n] = "\r"
        whole = "".join(line + end for line, end in zip_longest(lines, ends, fillvalue=""))
        return self._bom + whole.encode()

    def _ends_of(self, lines: list[str]) -> list[str]:
        """A changed line ends as the one that it replaces, and a new line as the one before."""
        if len(kinds := set(self._ends)) <= 1:
            return [next(iter(kinds), "\n")] * len(lines)
        ends = []
        for _, start, stop, first, last in SequenceMatcher(None, self._lines, lines).get_opcodes():
            origins = (max(0, min(start + n, stop - 1)) for n in range(last - first))
            ends += [self._ends[min(origin, len(self._ends) - 1)] for origin in origins]
        return ends
