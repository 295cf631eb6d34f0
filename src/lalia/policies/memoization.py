"""Does what the stories do after the same situations, unless they disagree."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from lalia.archive.parts import Part
from lalia.dialogue.history import Moment, beginning, extend
from lalia.dialogue.state import Situation
from lalia.dialogue.story_graph import Decision
from lalia.dialogue.tracker import Tracker
from lalia.domain import ACTION_LISTEN
from lalia.errors import Location
from lalia.events import ActionExecuted
from lalia.policies.policy import Policy, Script, Vote
from lalia.policies.story_view import StoryView
from lalia.project.options import Options

MAX_HIDDEN_ACTIONS = 60  # that AugmentedMemoizationPolicy looks past when it forgets


class MemoizationOptions(Options, kw_only=True):
    ignored: ClassVar = {"enable_feature_string_compression": "stories are stored as a graph"}

    max_history: Annotated[int, Meta(ge=0)] | None = None
    priority: int = 3
    use_nlu_confidence_as_score: bool = False


class _Memory(Struct, array_like=True):
    situation: int
    action: str | None  # None where it cannot be predicted
    previous: list[int]
    story: str
    at: Location


class _Memories(Struct):
    situations: list[Situation]
    decisions: list[_Memory]


def _is_memorable(decision: Decision, script: Script) -> bool:
    """Rasa loses its place in a story that spells out a form's inner turns, and never recalls
    the rest of it. Neither do we, so that a moved bot behaves the same."""
    earlier = (script.story_decisions[number] for number in decision.previous)
    if decision.follows_inner_turn and not all(other.follows_inner_turn for other in earlier):
        cause = f"The {decision.story} is not memorized from here on, as it runs its form twice."
        fix = "Remove the form's repeated step and the answers before it; the form asks for those."
        script.problems.add("W407", decision.at, cause, fix)
    return decision.is_predictable and not decision.follows_inner_turn


class MemoizationPolicy(Policy[MemoizationOptions]):
    options_type = MemoizationOptions

    @classmethod
    def fit(cls, options: MemoizationOptions, script: Script) -> Part:
        numbers: dict[Situation, int] = {}
        decisions = [
            _Memory(
                numbers.setdefault(decision.situation, len(numbers)),
                decision.action if _is_memorable(decision, script) else None,
                decision.previous,
                decision.story,
                decision.at,
            )
            for decision in script.story_decisions
        ]
        return Part(_Memories(list(numbers), decisions))

    def load(self, part: Part) -> None:
        memories = part.read(_Memories)
        self._situations, self._decisions = memories.situations, memories.decisions
        self._numbers = {situation: number for number, situation in enumerate(self._situations)}
        self._taken_in: dict[int | None, list[int]] = {}
        for number, decision in enumerate(self._decisions):
            if decision.action:
                self._taken_in.setdefault(decision.situation, []).append(number)

    def vote(self, tracker: Tracker, view: StoryView, barred: str | None) -> Vote | None:
        recalled = (self._recall(view.situations(past)) for past in self._pasts(tracker, view))
        memory = next(filter(None, recalled), None)
        if not memory or not memory.action or memory.action == barred:
            return None
        by_nlu = self.options.use_nlu_confidence_as_score
        confidence = tracker.state.message.confidence if by_nlu else 1.0
        return Vote(memory.action, confidence, self.name, memory.story, memory.at)

    def _pasts(self, tracker: Tracker, view: StoryView) -> Iterator[Moment]:
        yield tracker.history

    def _recall(self, situations: Iterable[Situation]) -> _Memory | None:
        """Walks back through the stories in step with the conversation."""
        decisions = self._decisions
        numbers = map(self._numbers.get, islice(situations, self.options.max_history or None))
        # Each story position reached, with the action that it would lead to, and where from.
        reached = {(n, decisions[n].action): n for n in self._taken_in.get(next(numbers), ())}
        for number in numbers:
            if not reached:
                break
            reached = {
                (earlier, action): origin
                for (position, action), origin in reached.items()
                for earlier in decisions[position].previous
                if decisions[earlier].situation == number
            }
        is_unanimous = len({action for _, action in reached}) == 1
        return decisions[min(reached.values())] if is_unanimous else None


class AugmentedMemoizationPolicy(MemoizationPolicy):
    """Failing that, forgets the oldest actions, with the slots they set, and tries again."""

    def load(self, part: Part) -> None:
        super().load(part)
        self._after_action: dict[str | None, set[int]] = {}
        for number, decision in enumerate(self._decisions):
            last_action = self._situations[decision.situation].last_action
            self._after_action.setdefault(last_action, set()).add(number)
        self._openings = {
            self._situations[decision.situation].last_action
            for decision in self._decisions
            if any(not self._decisions[earlier].previous for earlier in decision.previous)
        }

    def _pasts(self, tracker: Tracker, view: StoryView) -> Iterator[Moment]:
        yield tracker.history
        for start in reversed(list(self._starts(tracker.history, view))):
            past = beginning(self.domain)
            for event in tracker.history.events(since=start):
                past = extend(past, event, self.domain)
            yield past

    def _starts(self, now: Moment, view: StoryView) -> Iterator[Moment]:
        """The actions at which a shortened conversation might begin, newest first."""
        if limit := self.options.max_history:
            for count, action in enumerate(now.actions(), 1):
                yield action
                if count > limit and action.state.last_action == ACTION_LISTEN:
                    return
            return
        # Without a limit a story must match from its opening, which few actions can be.
        shown_left, hidden_left = self._longest_match(view.situations(now)) + 2, MAX_HIDDEN_ACTIONS
        for action in now.actions():
            if action.state.last_action in self._openings:
                yield action
            is_hidden = isinstance(action.event, ActionExecuted) and action.event.hide_rule_turn
            shown_left, hidden_left = shown_left - (not is_hidden), hidden_left - is_hidden
            if not shown_left or not hidden_left:
                return

    def _longest_match(self, situations: Iterator[Situation]) -> int:
        """How far back any story has the same actions, whatever its slots and messages."""
        reached, length = None, 0
        for situation in situations:
            alike = self._after_action.get(situation.last_action, set())
            if reached is not None:
                alike = alike & {e for number in reached for e in self._decisions[number].previous}
            if not (reached := alike):
                break
            length += 1
        return length
