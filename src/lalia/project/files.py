"""Finds a project's files, and reads one within the limit on its size."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lalia.errors import Location, Problems

MAX_FILE_BYTES = 64 * 1024 * 1024
SAVE_AS_UTF_8 = "Save it as UTF-8 or 'CSV UTF-8', not as 'Unicode text' (UTF-16) or ANSI."

_YAML_SUFFIXES = (".yml", ".yaml")
_OLD_FORMAT_SIGNS = {".md": (b"## intent:", b"\n* "), ".json": (b'"rasa_nlu_data"',)}


def read_limited(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise OSError(0, f"it is over the limit of {MAX_FILE_BYTES >> 20} MB")
    return path.read_bytes()


def undecodable_at(path: Path, error: UnicodeDecodeError) -> Location:
    return Location(str(path), error.object.count(b"\n", 0, error.start) + 1)


def yaml_files(path: Path, problems: Problems) -> list[Path]:
    if path.is_dir():
        return [file for file in files_under(path) if file.suffix.lower() in _YAML_SUFFIXES]
    if not path.exists():
        fix = "Run this in the project's folder or give the path. 'lalia init' makes a project."
        problems.add("E100", Location(str(path)), "There is no such file or folder.", fix)
    return [path] if path.is_file() and path.suffix.lower() not in _OLD_FORMAT_SIGNS else []


def files_under(folder: Path, seen: frozenset[Path] = frozenset()) -> list[Path]:
    """Follows linked folders, and leaves out hidden files such as an editor's copies."""
    if (real := folder.resolve()) in seen:
        return []
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    nested = (files_under(entry, seen | {real}) for entry in entries if entry.is_dir())
    return [entry for entry in entries if entry.is_file()] + [f for fs in nested for f in fs]


def json_data_files(paths: Iterable[Path]) -> list[Path]:
    """Those in Rasa's NLU format. Other JSON, such as an action's data, often lies beside them."""
    return list(dict.fromkeys(file for path in paths for file in _in_old_format(path, ".json")))


def name_markdown_data(path: Path, problems: Problems) -> None:
    for file in _in_old_format(path, ".md"):
        cause = "This file is skipped: Markdown training data is not supported."
        fix = "Convert it to YAML with Rasa 2.8's 'rasa data convert'."
        problems.add("W103", Location(str(file)), cause, fix)


def _in_old_format(path: Path, suffix: str) -> Iterator[Path]:
    for file in files_under(path) if path.is_dir() else [path]:
        if file.suffix.lower() == suffix and file.is_file():
            with file.open("rb") as stream:
                start = stream.read(4096)
            if any(sign in start for sign in _OLD_FORMAT_SIGNS[suffix]):
                yield file
