"""Reads transcripts as pairs of a message and its reply: JSON Lines, CSV, text or ConvoKit."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NoReturn

import msgspec
from msgspec import Meta, Struct, field

from lalia.errors import Location, Problem, ProjectError
from lalia.project.files import SAVE_AS_UTF_8, undecodable_at
from lalia.project.spreadsheet_cells import listed_phrases
from lalia.project.tables import find_table

MAX_CORPUS_BYTES = 1 << 30
MAX_TURN_LENGTH = 100_000  # characters

_CONVOKIT_FILE = "utterances.jsonl"
_GROUPINGS = ("conversation", "conv", "dialogue", "dialog", "chat", "thread", "ticket", "session")
_COLUMNS = {
    "conversation": tuple(name + suffix for name in _GROUPINGS for suffix in ("id", "")),
    "speaker": ("speaker", "speakername", "author", "sender", "character", "name"),
    "text": ("text", "message", "utterance", "body", "content", "line"),
}
_TIME = r"(?:[\[(]?[\d/.,: T-]*\d:\d\d(?: ?[AaPp][Mm])?[\])]?)"
_SPOKEN = re.compile(
    rf"(?:{_TIME} (?:- )?)?(?P<name>\w[^:：!?,\"]{{0,39}}?)(?: ?[\[(][^\])]*[\])])?"
    r" ?(?::(?!//|\d)|：)(?P<text>.*)"
)
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f]")  # with a terminal's colours
_RULER = re.compile(r"[-=*_]{3,}|#.*")
_Text = Annotated[str, Meta(max_length=MAX_TURN_LENGTH)]


class Pair(NamedTuple):
    message: str
    reply: str
    speaker: str  # of the reply


class _Turn(Struct):
    speaker: str | int
    text: _Text | None


class _Conversation(Struct):
    turns: list[_Turn]


class _Utterance(Struct):
    id: str | int
    text: _Text | None
    speaker: str | int | None = None
    user: str | int | None = None  # older corpora's name for it
    reply_to: str | int | None = None
    reply_dash_to: str | int | None = field(default=None, name="reply-to")  # as ConvoKit writes it


def corpus_file(path: Path) -> Path:
    return path / _CONVOKIT_FILE if path.is_dir() else path


def read_pairs(path: Path) -> list[Pair]:
    file = corpus_file(path)
    text, suffix = _read_text(file), file.suffix.lower()
    if file.name == _CONVOKIT_FILE:
        pairs = _convokit(file, text)
    elif suffix in (".jsonl", ".ndjson", ".json"):
        shape = '{"turns": [{"speaker": "Ada", "text": "Hello"}, ...]}'
        pairs = _pairs(c.turns for c in _json_lines(file, text, _Conversation, shape))
    else:
        pairs = _pairs((_table if suffix in (".csv", ".tsv") else _transcript)(file, text))
    if not (found := list(pairs)):
        _refuse(
            file, 0, "No speaker answers another here.", "Give conversations of two turns or more."
        )
    return found


def read_word_list(file: Path) -> list[str]:
    if not (words := listed_phrases(_read_text(file))):
        _refuse(
            file, 0, "The list of words to remove is empty.", "Write one word or phrase a line."
        )
    return words


def _refuse(file: Path, line: int, cause: str, fix: str) -> NoReturn:
    raise ProjectError([Problem("E701", Location(str(file), line), cause, fix)])


def _read_text(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_CORPUS_BYTES:
            cause = f"It is over the limit of {MAX_CORPUS_BYTES >> 30} GB."
            _refuse(file, 0, cause, "Use a part of it.")
        return _CONTROL.sub("", file.read_text("utf-8-sig"))
    except OSError as error:
        _refuse(file, 0, f"The file cannot be read: {error.strerror}.", "Check its path.")
    except UnicodeDecodeError as error:
        _refuse(file, undecodable_at(file, error).line, "This is not UTF-8 text.", SAVE_AS_UTF_8)


def _tidy(text: object) -> str:
    return " ".join(_CONTROL.sub("", str(text or "")).split())


def _limited(text: str, file: Path, line: int) -> str:
    if len(text) > MAX_TURN_LENGTH:
        cause = f"This entry is over the limit of {MAX_TURN_LENGTH:,} characters."
        _refuse(file, line, cause, "Shorten it, or remove it.")
    return text


def _pairs(conversations: Iterable[list[_Turn]]) -> Iterator[Pair]:
    """What one speaker says in a row is one turn."""
    for turns in conversations:
        said = [(_tidy(str(turn.speaker)), text) for turn in turns if (text := _tidy(turn.text))]
        runs = [list(run) for _, run in groupby(said, lambda turn: turn[0].casefold())]
        merged = [(run[0][0], " ".join(text for _, text in run)) for run in runs]
        yield from (Pair(message, reply, name) for (_, message), (name, reply) in pairwise(merged))


def _json_lines(file: Path, text: str, kind: type[Any], shape: str) -> Iterator[Any]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield msgspec.json.decode(line, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            _refuse(
                file, number, f"{str(error).replace('`', '')}.", f"Each line should be {shape}."
            )


def _convokit(file: Path, text: str) -> Iterator[Pair]:
    shape = '{"id": ..., "speaker": ..., "reply_to": ..., "text": ...}'
    by_id = {str(u.id): u for u in _json_lines(file, text, _Utterance, shape)}
    for answer in by_id.values():
        asked = by_id.get(str(answer.reply_dash_to if answer.reply_to is None else answer.reply_to))
        speaker = answer.user if answer.speaker is None else answer.speaker
        if asked and speaker is not None and _tidy(asked.text) and _tidy(answer.text):
            yield Pair(_tidy(asked.text), _tidy(answer.text), _tidy(str(speaker)))


def _table(file: Path, text: str) -> Iterable[list[_Turn]]:
    """Rows of different conversations may be mixed. An empty conversation cell repeats the last."""
    if not (table := find_table(text, lambda names: {"speaker", "text"} <= _columns(names).keys())):
        fix = "Start with: conversation,speaker,text"
        _refuse(file, 1, "No header row names the columns.", fix)
    columns, key = _columns(table.names), ""
    conversations: dict[str, list[_Turn]] = {}
    for line, row in table.rows(partial(_refuse, file)):
        cells = {name: row[place] for name, place in columns.items()}
        if cells["text"]:
            if not cells["speaker"]:
                _refuse(file, line, "This row has no speaker.", "Name one, or remove the row.")
            key = unicodedata.normalize("NFKC", cells.get("conversation") or key)
            turn = _Turn(cells["speaker"], _limited(cells["text"], file, line))
            conversations.setdefault(key, []).append(turn)
    return conversations.values()


def _columns(cells: list[str]) -> dict[str, int]:
    names = [re.sub(r"[\W_]", "", cell[:40]) for cell in cells]
    found = {
        kind: [names.index(n) for n in known if n in names] for kind, known in _COLUMNS.items()
    }
    return {kind: places[0] for kind, places in found.items() if places}


def _transcript(file: Path, text: str) -> Iterator[list[_Turn]]:
    """Blank lines end a conversation, unless every turn has as many before it. So does a ruler
    or a `#` line. Any other line without a name goes on with the turn above, or is a title."""
    turns: list[tuple[float, _Turn]] = []  # each with the blank lines before it
    gap = float("inf")
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        spoken = _SPOKEN.fullmatch(_limited(line, file, number))
        if not line or _RULER.fullmatch(line):
            gap += float("inf") if line else 1
        elif spoken and len(spoken["name"].split()) <= 4:
            turns.append((gap, _Turn(spoken["name"], spoken["text"])))
            gap = 0
        elif not gap and line[0] + line[-1] not in ("[]", "()"):  # those are stage directions
            turns[-1][1].text = _limited(f"{turns[-1][1].text} {line}", file, number)
    if not turns:
        _refuse(
            file, 1, "No line starts with a speaker's name.", "Write each turn as 'Name: text'."
        )
    spacing, conversation = min(gap for gap, _ in turns), list[_Turn]()
    for gap, turn in turns:
        if gap > spacing or gap == float("inf"):
            yield conversation
            conversation = []
        conversation.append(turn)
    yield conversation
