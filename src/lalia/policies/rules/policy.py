"""Votes as the rulebook rules, and for the fallback action where it is silent."""

from itertools import islice

from lalia.archive.parts import Part
from lalia.dialogue.tracker import Tracker
from lalia.domain import ACTION_LISTEN
from lalia.errors import LaliaError, suggest
from lalia.events import LoopInterrupted
from lalia.policies.policy import Policy, Script, Vote
from lalia.policies.rules.compiler import compile_rules
from lalia.policies.rules.options import RuleOptions
from lalia.policies.rules.review import allow_one_message, review
from lalia.policies.rules.rulebook import Rulebook
from lalia.policies.story_view import StoryView


class RulePolicy(Policy[RuleOptions]):
    options_type = RuleOptions

    @classmethod
    def fit(cls, options: RuleOptions, script: Script) -> Part:
        fallback, actions = options.core_fallback_action_name, script.domain.actions
        if options.enable_fallback_prediction and fallback not in actions:
            fix = suggest(fallback, actions, "Add it to the domain.")
            raise LaliaError(f"core_fallback_action_name '{fallback}' is not in the domain. {fix}")
        if options.restrict_rules:
            allow_one_message(script.stories, script.problems)
        rules, stories = script.rule_decisions, script.story_decisions
        book = compile_rules(rules, stories)
        if options.check_for_contradictions:
            book = review(book, rules, stories, script.domain, script.problems)
        return Part(book)

    def load(self, part: Part) -> None:
        self._book = part.read(Rulebook)
        self.view = StoryView(self._book.rule_only_slots, self._book.rule_only_loops)

    def can_outrank_certainty(self, tracker: Tracker) -> bool:
        return True

    def vote(self, tracker: Tracker, view: StoryView, barred: str | None) -> Vote:
        book, options, state = self._book, self.options, tracker.state
        situations = list(islice(tracker.history.situations(), book.depth))
        is_rejected = bool(state.loop and state.loop.rejected)
        ruling = book.rule_on(situations, state.message.text, is_rejected)
        action, reason, at = ruling.action, ruling.reason, ruling.at
        confidence = state.message.confidence if options.use_nlu_confidence_as_score else 1.0
        fallback = options.core_fallback_threshold * options.enable_fallback_prediction
        if action in (None, barred) or confidence < fallback:
            action = options.core_fallback_action_name if fallback else ACTION_LISTEN
            confidence, reason, at = fallback, "no rule or story applies", None
        assert action
        return Vote(
            action,
            confidence,
            self.name,
            reason,
            at,
            is_by_loop=ruling.is_by_loop,
            is_by_text=ruling.is_by_text,
            hides_turn=ruling.key in book.hidden_keys,
            events=(LoopInterrupted(True),) if ruling.resumes_loop else (),
        )
