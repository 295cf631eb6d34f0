"""Slips that Rasa lets pass must not stop a project that moves."""

import pytest
from support.projects import load, places, responses

DOMAIN = "intents: [greet, bye]\n" + responses("hello", "help", "goodbye")


def story(*steps):
    return "stories:\n- story: s\n  steps:\n" + "".join(f"  - {step}\n" for step in steps)


def lines(project):
    return [step.at.line for step in project.stories[0].steps]


@pytest.mark.parametrize("blank", ["action:", "action: ''", "bot:"])
def test_a_blank_action_is_skipped(tmp_path, blank):
    stories = story("intent: greet", blank, "action: utter_hello")
    project, problems = load(tmp_path, domain=DOMAIN, stories=stories)
    assert (lines(project), places(problems)) == ([4, 6], [("W402", "stories.yml", 5)])


def test_the_answer_to_a_blank_intent_is_not_given_to_the_message_before(tmp_path):
    stories = story("intent: greet", "action: utter_hello", "intent:", "action: utter_goodbye")
    project, problems = load(tmp_path, domain=DOMAIN, stories=stories)
    assert (lines(project), places(problems)) == ([4, 5], [("W402", "stories.yml", 6)])


def test_a_message_with_a_blank_intent_is_known_by_its_text(tmp_path):
    stories = story("{user: hi, intent: }", "action: utter_hello")
    project, problems = load(tmp_path, domain=DOMAIN, stories=stories)
    [message] = project.stories[0].steps[0].options
    assert (message.text, message.intent, problems) == ("hi", None, [])


def test_pythons_none_uses_no_entities(tmp_path):
    domain = "entities: [city]\nintents: [{greet: {use_entities: None}}, {bye: {use_entities: []}}]"
    project, problems = load(tmp_path, domain=domain)
    assert not problems
    assert project.domain.intents["greet"].used_entities == []


@pytest.mark.parametrize(
    ("typed", "fix"),
    [
        ("utter_goodby", "Did you mean 'utter_goodbye'?"),
        ("uter_goodbye", "Did you mean 'utter_goodbye'?"),
        ("utter_happy", "Add it under 'responses:'."),
    ],
)
def test_a_shared_prefix_alone_makes_no_suggestion(tmp_path, typed, fix):
    _, [problem] = load(tmp_path, domain=DOMAIN, stories=story("intent: bye", f"action: {typed}"))
    assert problem.fix == fix
