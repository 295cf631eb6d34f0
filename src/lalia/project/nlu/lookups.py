"""The phrases of a lookup table, which may stand in a text file of their own."""

import os
import re
from pathlib import Path

from lalia.errors import Location, Problems
from lalia.project.files import SAVE_AS_UTF_8, read_limited, undecodable_at
from lalia.project.spreadsheet_cells import listed_phrases

_COLUMN_NAMES = "name|value|phrase|word|term|text|item|entry|example|lookup|list|column"


def lookup_phrases(
    table: str, lines: list[tuple[str, Location]], root: Path, problems: Problems
) -> list[str]:
    """A table whose one entry names a .txt file holds that file's lines."""
    if len(lines) != 1 or not lines[0][0].lower().endswith(".txt"):
        return [text for text, _ in lines]
    [(name, at)] = lines
    is_inside = not Path(name).anchor and ".." not in Path(name).parts
    places = (folder / name for folder in lookup_folders(Path(at.file), root) if is_inside)
    if path := next(filter(os.path.isfile, places), None):
        return _read(path, table, at, problems)
    cause = f"The lookup file '{name}' is not in the project, so the table is empty."
    problems.add("W304", at, cause, "Give its path from the project's folder, and run this there.")
    return []


def lookup_folders(data_file: Path, root: Path) -> list[Path]:
    """From the file's own folder up to the project's. For a file elsewhere, just those two."""
    whole = Path(os.path.normpath(data_file.absolute()))  # a linked data folder counts as inside
    above = (folder.resolve() for folder in whole.parents)
    depth = next((depth for depth, folder in enumerate(above) if folder == root.resolve()), 1)
    return [*data_file.parents[:depth], root]


def _read(path: Path, table: str, at: Location, problems: Problems) -> list[str]:
    try:
        text = read_limited(path).decode("utf-8-sig")
    except OSError as error:
        cause = f"The lookup file '{path}' cannot be read: {error.strerror}."
        problems.add("E100", at, cause, "Check its size and permissions.")
        return []
    except UnicodeDecodeError as error:
        cause = "This lookup file is not UTF-8 text."
        problems.add("E101", undecodable_at(path, error), cause, SAVE_AS_UTF_8)
        return []
    if not (phrases := listed_phrases(text)):
        problems.add("W301", at, f"The lookup file '{path}' is empty.", "Fill it in.")
    elif row := next((phrase for phrase in phrases if "\t" in phrase), None):
        cause = f"The lookup file '{path}' has columns: {row[:50]!r} is read as one phrase."
        problems.add("W304", at, cause, "Write one phrase a line.")
    elif _is_heading(phrases[0], table, path.stem) or _has_title(text):
        # It stays, since a list of drinks may well start with "drink".
        cause = f"'{path}' starts with {phrases[0][:50]!r}, which is read as a phrase."
        fix = "Remove a heading or title. If it is a phrase, move it further down."
        problems.add("W304", at, cause, fix)
    return phrases


def _is_heading(line: str, *list_names: str) -> bool:
    """Such as `City names` above the table `city`, or above cities.txt."""
    known = {word for name in (*list_names, _COLUMN_NAMES, "of") for word in _stems(name)}
    is_marked = line.startswith(("# ", "sep=")) or line.endswith(":")
    return is_marked or set() < _stems(line) <= known


def _stems(text: str) -> set[str]:
    return {re.sub(r"(ies|es|[sye])$", "", w) for w in re.findall(r"[^\W\d_]+", text.casefold())}


def _has_title(text: str) -> bool:
    """A line or two that are set apart from a list with no other gap."""
    shape = "".join("x" if listed_phrases(line) else " " for line in text.splitlines())
    return bool(re.fullmatch(r" *xx? +x{3,} *", shape))
