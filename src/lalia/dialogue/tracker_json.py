"""A tracker in the JSON shape that Rasa's API and `rasa_sdk` use."""

from itertools import takewhile
from typing import Literal

from lalia import events as ev
from lalia.dialogue.tracker import Tracker
from lalia.domain import ACTION_SESSION_START

Scope = Literal["ALL", "SESSION", "AFTER_RESTART", "APPLIED", "NONE"]


def tracker_json(tracker: Tracker, scope: Scope) -> ev.Json:
    """Events stay structs; msgspec encodes them in their wire format."""
    state, message = tracker.state, tracker.state.message
    latest = next(tracker.recent_events(), None)
    blank: ev.Json = {
        "intent": {},
        "entities": [],
        "message_id": message.message_id,
        "metadata": {k: v for k, v in (message.metadata or {}).items() if k not in tracker.stamp},
    }
    action_key = "action_text" if state.last_action in tracker.domain.bot_texts else "action_name"
    return {
        "sender_id": tracker.sender_id,
        "slots": tracker.slots,
        "latest_message": blank | {"text": message.text} | (message.parse_data or {}),
        "latest_event_time": latest.timestamp if latest else None,
        "followup_action": state.followup,
        "paused": state.is_paused,
        "events": _events(tracker, scope),
        "latest_input_channel": tracker.last_message and tracker.last_message.input_channel,
        "active_loop": state.loop or {},
        "latest_action": {action_key: state.last_action} if state.last_action else {},
        "latest_action_name": state.last_action,
    }


def _events(tracker: Tracker, scope: Scope) -> list[ev.Event] | None:
    recent = tracker.recent_events()
    match scope:
        case "NONE":
            return None
        case "APPLIED":
            return tracker.history.events()
        case "ALL":
            return tracker.all_events()
        case "AFTER_RESTART":
            return list(takewhile(lambda event: not isinstance(event, ev.Restarted), recent))[::-1]
    session = []
    for event in recent:
        session.append(event)
        if isinstance(event, ev.ActionExecuted) and event.name == ACTION_SESSION_START:
            break
    return session[::-1]
