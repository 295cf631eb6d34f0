"""Merges the domain's files, and what data files add to them, into one `Domain`."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from msgspec import Meta

from lalia.domain import (
    ACTION_PERSONA_REPLY,
    DEFAULT_INTENTS,
    REQUESTED_SLOT,
    SESSION_METADATA_SLOT,
    Domain,
    Intent,
    Slot,
)
from lalia.errors import suggest
from lalia.project.domain.responses import read_response
from lalia.project.domain.slots import check_greedy_text, read_form, read_slot
from lalia.project.yaml.nodes import Fields, Node

DOMAIN_KEYS = (
    "version",
    "intents",
    "entities",
    "slots",
    "forms",
    "responses",
    "actions",
    "e2e_actions",
    "session_config",
    "config",
)
_KNOWLEDGE_BASE_SLOTS = (
    "knowledge_base_listed_objects",
    "knowledge_base_last_object",
    "knowledge_base_last_object_type",
)


class DomainBuilder:
    def __init__(self, files: list[Fields]) -> None:
        self.domain = Domain()
        self.written: dict[str, dict[str, Node]] = {}  # by section and name
        self._files = files
        self._labels: dict[str, list[str]] = {}  # each entity with its roles and groups
        self._unseen_entities: set[str] = set()
        self._read_settings()
        self._read_entities()
        for name in DEFAULT_INTENTS:
            self.add_intent(name)
        for name, node in self._listed("intents"):
            self.add_intent(name, node)
        self.domain.listed_actions = list(dict.fromkeys(n for n, _ in self._listed("actions")))
        for name, node in self._merged("responses").items():
            self.domain.responses[name] = read_response(name, node)
        self._read_forms()

    def add_intent(self, name: str, details: Node | None = None) -> None:
        """Without details, the intent uses every entity."""
        used, ignored = set(self._labels), self._unseen_entities
        if details:
            fields = details.fields(("use_entities", "ignore_entities", "is_retrieval_intent"))
            use = fields["use_entities"]
            if isinstance(use.value, list):
                used = set(use.names())
            elif "use_entities" in fields and (use.written == "None" or not use.typed(bool, False)):
                used = set()  # Rasa reads Python's `None` so too
            if "ignore_entities" in fields:
                ignored = set(fields["ignore_entities"].names())
        labels = [
            label for entity in used - ignored for label in self._labels.get(entity, [entity])
        ]
        self.domain.intents[name] = Intent(name, sorted(labels))

    def add_data_responses(self, section: Node) -> None:
        for name, node in section.entries().items():
            self.domain.responses[name] = read_response(name, node)
            self._note("responses", name, node)

    def add_persona(self) -> None:
        """Rasa's users list every action that they use, and mean no override by it."""
        self.domain.has_persona = True
        self.domain.listed_actions = [
            n for n in self.domain.listed_actions if n != ACTION_PERSONA_REPLY
        ]

    def read_slots(self) -> None:
        """Comes after all intents are known, since mappings are checked against them."""
        domain, written = self.domain, self._merged("slots")
        domain.slots = {name: read_slot(name, node, domain) for name, node in written.items()}
        for name, node in written.items():
            check_greedy_text(domain.slots[name], node, domain)
        domain.accepts_undeclared_entities = any(
            not node.has("mappings") for node in written.values()
        ) or any(form.own_mappings for form in domain.forms.values())
        for form in domain.forms.values():
            for name in form.required_slots:
                if name not in domain.slots:
                    self._infer_slot(name, form.name)
        built_in = [REQUESTED_SLOT] if domain.forms else []
        if "action_query_knowledge_base" in domain.listed_actions:
            built_in += _KNOWLEDGE_BASE_SLOTS
        for name in (*built_in, SESSION_METADATA_SLOT):
            domain.slots.setdefault(name, Slot(name)).mappings = []

    def finish(self) -> Domain:
        domain = self.domain
        intents, entities = dict(self._listed("intents")), dict(self._listed("entities"))
        inferred = [i for i in domain.intents if i not in intents and i not in DEFAULT_INTENTS]
        slots = {name: node.plain() for name, node in self._merged("slots").items()}
        required = (name for form in domain.forms.values() for name in form.required_slots)
        of_moods = (name for mood in domain.moods for name in (mood.name, mood.high_slot))
        implied = {name: {"type": domain.slots[name].type} for name in of_moods}
        implied |= {name: {"type": "any"} for name in required}
        domain.document = {
            "version": next((f["version"].text() for f in self._files if "version" in f), "3.1"),
            "intents": [*_as_listed(intents), *inferred],
            "entities": _as_listed(entities),
            "slots": {name: slot for name, slot in implied.items() if name not in slots} | slots,
            "forms": {name: self._form_document(name) for name in domain.forms},
            "responses": domain.responses,
            "actions": domain.listed_actions,
            "e2e_actions": domain.bot_texts,
            "config": {"store_entities_as_slots": domain.store_entities_as_slots},
            "session_config": {
                "session_expiration_time": domain.session_minutes,
                "carry_over_slots_to_new_session": domain.carry_over_slots,
            },
        }
        return domain

    def _read_settings(self) -> None:
        domain = self.domain
        for file in self._files:
            keys = ("session_expiration_time", "carry_over_slots_to_new_session")
            minutes, carry_over = map(file["session_config"].fields(keys).__getitem__, keys)
            duration = Annotated[float, Meta(ge=0)]
            domain.session_minutes = minutes.typed(duration, domain.session_minutes)
            domain.carry_over_slots = carry_over.typed(bool, domain.carry_over_slots)
            store = file["config"].fields(("store_entities_as_slots",))["store_entities_as_slots"]
            domain.store_entities_as_slots = store.typed(bool, domain.store_entities_as_slots)

    def _read_entities(self) -> None:
        for name, node in self._listed("entities"):
            fields = node.fields(("roles", "groups", "influence_conversation"))
            kinds = fields["roles"].names() + fields["groups"].names()
            self._labels.setdefault(name, [name]).extend(f"{name}#{kind}" for kind in kinds)
            if not fields["influence_conversation"].typed(bool, True):
                self._unseen_entities.add(name)
        self.domain.entities = list(self._labels)

    def _read_forms(self) -> None:
        self._forms: dict[str, Node] = {}
        for file in self._files:
            if isinstance(file["forms"].value, list):  # 1.x: each form is a custom action
                for name, node in file.pop("forms").named_entries():
                    self._forms[name] = node
                    self._note("forms", name, node)
                    self.domain.listed_actions += [name] * node.is_empty
        self._forms |= self._merged("forms")
        self.domain.forms = {name: read_form(name, node) for name, node in self._forms.items()}

    def _infer_slot(self, name: str, form: str) -> None:
        node = self._forms[form]
        cause = f"The form '{form}' asks for '{name}', which is not under 'slots:'. It is added."
        fix = suggest(name, self.domain.slots, "Declare it there, with a type.")
        node.report("W202", cause, fix)
        self.domain.slots[name] = read_slot(name, _text_slot(node), self.domain)

    def _form_document(self, name: str) -> dict[str, Any]:
        node = self._forms[name]
        document = node.plain() if isinstance(node.value, dict) else {}
        if node.has("required_slots"):
            return {key.lower(): value for key, value in document.items()}
        ignored = {key: document.pop(key) for key in ("ignored_intents",) if key in document}
        return {"required_slots": document or [], **ignored}

    def _listed(self, section: str) -> Iterator[tuple[str, Node]]:
        for file in self._files:
            for name, node in file[section].named_entries():
                self._note(section, name, node)
                yield name, node

    def _merged(self, section: str) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        for file in self._files:
            for name, node in file[section].entries().items():
                first = merged.setdefault(name, node)
                if first is not node and first.plain() != node.plain():
                    cause = f"'{name}' is also defined at {first.at}, and that one is used."
                    node.report("W203", cause, "Keep one of them.")
                self._note(section, name, first)
        return merged

    def _note(self, section: str, name: str, node: Node) -> None:
        self.domain.locations[f"{section}:{name}"] = node.at
        self.written.setdefault(section, {})[name] = node


def _text_slot(near: Node) -> Node:
    settings = {"type": "text", "influence_conversation": False}
    entries = {key: Node(v, near.at, near.problems, str(v)) for key, v in settings.items()}
    return Node(entries, near.at, near.problems)


def _as_listed(entries: dict[str, Node]) -> Iterable[Any]:
    return [name if node.is_empty else {name: node.plain()} for name, node in entries.items()]
