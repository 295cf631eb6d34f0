"""What one kind of test hands back to `lalia test`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lalia.evaluation.report.page import Section


@dataclass
class Outcome:
    summary: list[str] = field(default_factory=list)  # lines for the terminal
    sections: list["Section"] = field(default_factory=list)
    failed: bool = False  # the command then exits with 1
    files: list[Path] = field(default_factory=list)  # the result files that this run wrote


def write_texts(texts: dict[Path, str]) -> list[Path]:
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace")
    return list(texts)
