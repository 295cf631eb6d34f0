"""Checks NLU examples against each other, the domain and the tokenizer."""

from collections.abc import Iterator

import regex

from lalia.errors import Problems, suggest
from lalia.events import UserUttered
from lalia.project.config import Config
from lalia.project.loader import Project
from lalia.project.nlu.data import Example
from lalia.project.nlu.words import UNSPACED, WORD, marked_tokens
from lalia.project.references import story_events
from lalia.validation.marks import check_marks

_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")


def check_examples(project: Project, problems: Problems) -> None:
    examples = project.nlu.examples
    _check_repeats([*examples, *_messages_of_stories(project)], problems)
    _check_entity_names(project, problems)
    for example in examples:
        if example.entities and _is_split_at_spaces(example, project.config):
            marked_tokens(example, [word.span() for word in WORD.finditer(example.text)], problems)
    check_marks(examples, problems)


def _messages_of_stories(project: Project) -> Iterator[Example]:
    for event, at in story_events(project.stories):
        if isinstance(event, UserUttered) and event.text and event.intent:
            yield Example(event.text, event.intent, at)


def _check_repeats(examples: list[Example], problems: Problems) -> None:
    exact: dict[str, Example] = {}
    alike: dict[str, Example] = {}
    for example in examples:
        same = exact.setdefault(example.text, example)
        similar = alike.setdefault(example.text.casefold(), example)
        code, first = ("W308", same) if same.intent != example.intent else ("W309", similar)
        are_retrieved = first.retrieval_intent and example.retrieval_intent
        if first.intent != example.intent or (are_retrieved and _label(first) != _label(example)):
            cause = (
                f"'{example.text[:60]}' is an example of '{_label(example)}', "
                f"and of '{_label(first)}' at {first.at}."
            )
            problems.add(code, example.at, cause, "Keep it under one intent.")


def _label(example: Example) -> str:
    return example.retrieval_intent or example.intent


def _check_entity_names(project: Project, problems: Problems) -> None:
    domain, examples = project.domain, project.nlu.examples
    first_marks = {span.entity: e.at for e in reversed(examples) for span in e.entities}
    for name, at in first_marks.items() if project.written else ():
        if name not in domain.entities:
            cause = f"The entity '{name}' is marked in examples, but is not in the domain."
            fix = suggest(name, domain.entities, "List it under 'entities:'.")
            problems.add("W311", at, cause, fix)


def _is_split_at_spaces(example: Example, config: Config) -> bool:
    """Other tokenizers take long to load. Training checks the marks against them."""
    if not config.pipeline:
        return not _UNSPACED_LETTER.search(example.text)
    return any(
        entry.name.lower().endswith("whitespacetokenizer")
        and ("." not in entry.name or entry.name.startswith("rasa."))
        and not entry.options.has("token_pattern")
        for entry in config.pipeline
    )
