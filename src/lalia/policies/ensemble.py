"""Lets the policies vote on the next action."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from lalia import events as ev
from lalia.dialogue.tracker import Tracker
from lalia.domain import ACTION_LISTEN
from lalia.policies.policy import Policy, Vote
from lalia.policies.rules.policy import RulePolicy
from lalia.policies.story_view import StoryView

_NO_OPINION = Vote(ACTION_LISTEN, 0.0, None, "no policy has an answer")


class Ensemble:
    def __init__(self, policies: Sequence[Policy[Any]]) -> None:
        self.policies = sorted(policies, key=lambda policy: -policy.priority)
        self.view = next((p.view for p in policies if isinstance(p, RulePolicy)), StoryView())

    def decide(self, tracker: Tracker) -> Vote:
        """The most confident vote wins, and priority breaks ties."""
        barred = _just_rejected(tracker)
        best = _NO_OPINION
        events: tuple[ev.Event, ...] = ()
        for policy in self.policies:
            if best.is_by_loop:
                break
            if best.confidence >= 1 and not policy.can_outrank_certainty(tracker):
                continue
            if vote := policy.vote(tracker, self.view, barred):
                events += vote.events
                best = max(best, vote, key=lambda v: (v.is_by_loop, v.is_by_text, v.confidence))
        if tracker.state.last_action == ACTION_LISTEN:
            events += (ev.UserFeaturized(best.is_by_text),)
        return replace(best, events=events)

    def scores(self, tracker: Tracker, best: Vote) -> dict[str, float]:
        """For each action, highest first: the winning policy's first and second choice, then 0."""
        winner = next((policy for policy in self.policies if policy.name == best.policy), None)
        second = winner.vote(tracker, self.view, best.action) if winner else None
        scores = dict.fromkeys(tracker.domain.actions, 0.0)
        if second and second.confidence <= best.confidence:
            scores[second.action] = second.confidence
        scores[best.action] = best.confidence
        ranked = sorted(scores, key=lambda name: (name != best.action, -scores[name], name))
        return {name: scores[name] for name in ranked}


def _just_rejected(tracker: Tracker) -> str | None:
    for event in tracker.recent_events():
        if isinstance(event, ev.ActionRejected | ev.ActionExecuted):
            return event.name if isinstance(event, ev.ActionRejected) else None
    return None
