"""Finds words that are marked as an entity in one example, and otherwise in another.

The same words may mean something else, as in "speak Spanish" and "a Spanish restaurant". So only
uses within one intent are compared, and only where a neighbouring word is the same too.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

from lalia.errors import Problems
from lalia.project.nlu.data import Example
from lalia.project.nlu.words import WORD

_SHORTEST_PHRASE = 4  # shorter words, such as "may" or "it", too often mean something else
_FEW_ENTITIES = 6  # an intent with more takes all kinds of answers, so the word before must agree
_FIX = "Mark it the same way in both, unless it means something else here."


class _Use(NamedTuple):
    example: Example
    start: int
    end: int
    entity: str | None = None

    @property
    def phrase(self) -> str:
        return self.example.text[self.start : self.end].lower()

    @property
    def before(self) -> str:
        return "".join(WORD.findall(self.example.text[: self.start].lower())[-1:])

    @property
    def after(self) -> str:
        return "".join(WORD.findall(self.example.text[self.end :].lower())[:1])


def check_marks(examples: list[Example], problems: Problems) -> None:
    by_intent = defaultdict(list)
    for example in examples:
        by_intent[example.intent].append(example)
    for group in by_intent.values():
        _check_intent(group, problems)


def _check_intent(examples: list[Example], problems: Problems) -> None:
    marks = [_Use(e, span.start, span.end, span.entity) for e in examples for span in e.entities]
    followers = {(use.entity, use.after) for use in marks}
    is_mixed = len({use.entity for use in marks}) > _FEW_ENTITIES
    marked, bare = defaultdict(list), defaultdict(list)
    for use in marks:
        if len(use.phrase) >= _SHORTEST_PHRASE and any(map(str.isalpha, use.phrase)):
            marked[use.phrase].append(use)
    longest = max(map(len, marked), default=0)
    for example in examples if marked else ():
        for use in _unmarked(example, marked, longest):
            bare[use.phrase].append(use)
    for phrase, uses in marked.items():
        usual, count = Counter(use.entity for use in uses).most_common(1)[0]
        usual_uses = [use for use in uses if use.entity == usual]
        leaders = {use.before for use in usual_uses}
        elsewhere = f"but as '{usual}' at {usual_uses[0].example.at}"
        missed = []
        for use in bare[phrase]:
            is_led, is_followed = use.before in leaders, (usual, use.after) in followers
            if (is_led and use.before) or (is_followed and (is_led or not is_mixed)):
                missed.append(use)
        if missed and len(bare[phrase]) <= count:
            others = f" or in {len(missed) - 1} more of the intent's examples" * (len(missed) > 1)
            cause = f"'{phrase}' is not marked here{others}, {elsewhere}."
            problems.add("W310", missed[0].example.at, cause, _FIX)
        # After another word, as in "from Oslo" and "to Oslo", another label is to be expected.
        for use in uses:
            labels = {span.entity for span in use.example.entities if span.start == use.start}
            if usual not in labels and use.before in leaders:
                cause = f"'{phrase}' is marked as '{use.entity}' here, {elsewhere}."
                problems.add("W310", use.example.at, cause, _FIX)
                break


def _unmarked(example: Example, known: Container[str], longest: int) -> Iterator[_Use]:
    """The known phrases that stand outside marks, the longest first."""
    words = [word.span() for word in WORD.finditer(example.text)]
    taken = [(span.start, span.end) for span in example.entities]
    for index, (start, _) in enumerate(words):
        for _, end in reversed(words[index : index + longest // 2 + 1]):
            phrase = example.text[start:end].lower()
            if phrase in known and not any(a < end and start < b for a, b in taken):
                taken.append((start, end))
                yield _Use(example, start, end)
