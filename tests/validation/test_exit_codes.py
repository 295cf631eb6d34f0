"""Each fault, alone in a sound bot: its code and line, and what it fails."""

import json
from pathlib import Path

import pytest
from support.projects import EXACT_POLICIES, write

from lalia.cli.main import main

SOUND = {
    "config.yml": EXACT_POLICIES,
    "domain.yml": """\
version: "3.1"
intents:
- greet
- order
entities: [dish]
slots:
  dish:
    type: text
    influence_conversation: false
    mappings:
    - {type: from_entity, entity: dish}
forms:
  order_form:
    required_slots:
    - dish
responses:
  utter_greet:
  - text: Hello
  utter_ask_dish:
  - text: Which dish?
    buttons:
    - {title: Soup, payload: '/order{"dish": "soup"}'}
  utter_done:
  - text: One {dish}
""",
    "data/nlu.yml": """\
version: "3.1"
nlu:
- intent: greet
  examples: |
    - hello
- intent: order
  examples: |
    - bring me [soup](dish)
""",
    "data/rules.yml": """\
version: "3.1"
rules:
- rule: order
  steps:
  - intent: order
  - action: order_form
  - active_loop: order_form
""",
    "data/stories.yml": """\
version: "3.1"
stories:
- story: greet
  steps:
  - intent: greet
  - action: utter_greet
  - action: utter_done
""",
}
DOMAIN, NLU, RULES, STORIES = list(SOUND)[1:]
END = None
MAPPING = "- {type: from_entity, entity: dish}"
TEXT_SLOT = "slots:\n  note: {type: any, mappings: [%s]}\n"
STORY = "- story: other\n  steps:\n  - intent: %s\n  - action: %s\n"
ALWAYS, ON_WARNINGS, IF_STRICT = [1, 1, 1], [0, 1, 1], [0, 0, 1]

# The first two exit codes of each are those of Rasa 3.6.21, except where a comment says otherwise.
# name: (file, old text, new text, code, line, exit codes)
FAULTS = {
    "missing action": (STORIES, END, "  - action: action_x\n", "E402", 8, ALWAYS),
    "missing form": (STORIES, END, "  - active_loop: x_form\n", "E406", 8, ALWAYS),
    "missing form slot": (DOMAIN, "    - dish\n", "    - dish\n    - size\n", "E206", 13, ALWAYS),
    "condition on no form": (
        DOMAIN, "entity: dish}", "entity: dish, conditions: [active_loop: x]}", "E207", 11, ALWAYS,
    ),
    "condition on another form": (
        DOMAIN, "slots:\n  dish",
        TEXT_SLOT % "{type: from_text, conditions: [active_loop: order_form]}" + "  dish",
        "E208", 7, ALWAYS,
    ),
    "triggers": (DOMAIN, "- greet\n", "- greet: {triggers: utter_greet}\n", "E209", 3, ALWAYS),
    "intent listed twice": (DOMAIN, "- greet\n", "- greet\n- greet\n", "E211", 4, ALWAYS),
    # Rasa finds this only when it trains.
    "contradiction": (STORIES, END, STORY % ("order", "utter_done"), "E404", 11, ALWAYS),
    "undeclared in examples": (
        NLU, END, "- intent: bye\n  examples: |\n    - bye\n", "W201", 11, ON_WARNINGS,
    ),
    "undeclared in stories": (STORIES, END, STORY % ("bye", "utter_done"), "W201", 10, ON_WARNINGS),
    "example of two intents": (NLU, END, "    - hello\n", "W308", 9, ON_WARNINGS),
    "message of two intents": (
        STORIES, END, "  - {intent: order, user: hello}\n  - action: order_form\n",
        "W308", 8, ON_WARNINGS,
    ),
    "missing response": (STORIES, END, "  - action: utter_x\n", "W409", 8, ON_WARNINGS),
    "conflict": (STORIES, END, STORY % ("greet", "utter_done"), "W413", 6, ON_WARNINGS),
    "story that goes on": (STORIES, END, STORY % ("greet", "utter_greet"), "W413", 7, ON_WARNINGS),
    "unlikely intent": (
        STORIES, END, "  - action: action_unlikely_intent\n", "W414", 8, ON_WARNINGS,
    ),
    "missing action of another name": (STORIES, END, "  - action: pay\n", "W410", 8, IF_STRICT),
    "rule of two messages": (
        RULES, END, "  - intent: greet\n  - action: order_form\n", "W410", 8, IF_STRICT,
    ),
    "bad regex": (NLU, END, "- regex: r\n  examples: |\n    - (a\n", "W312", 11, IF_STRICT),
    "unused intent": (STORIES, "intent: greet", "intent: out_of_scope", "W214", 3, IF_STRICT),
    "unused response": (DOMAIN, END, "  utter_x: [text: x]\n", "W215", 25, IF_STRICT),
    "no examples": (NLU, "intent: greet", "intent: out_of_scope", "W217", 3, IF_STRICT),
    "slot never set": (
        DOMAIN, "slots:\n  dish", TEXT_SLOT % "type: custom" + "  dish", "W208", 7, IF_STRICT,
    ),
    "response names no slot": (DOMAIN, "One {dish}", "One {dis}", "W209", 24, IF_STRICT),
    "condition names no slot": (
        DOMAIN, END, "  - text: x\n    condition: [{type: slot, name: x, value: 1}]\n",
        "W209", 26, IF_STRICT,
    ),
    "button names no intent": (DOMAIN, "/order", "/ordr", "W210", 22, IF_STRICT),
    "button with broken JSON": (DOMAIN, '{"dish"', "{dish", "W211", 22, IF_STRICT),
    "button with no such entity": (DOMAIN, '{"dish"', '{"dis"', "W211", 22, IF_STRICT),
    "no question": (DOMAIN, "utter_ask_dish", "utter_default", "W212", 15, IF_STRICT),
    "greedy in a form": (DOMAIN, MAPPING, "- type: from_text", "W207", 7, IF_STRICT),
    "greedy inside its form": (
        DOMAIN, MAPPING, "- {type: from_text, conditions: [active_loop: order_form]}",
        "W213", 7, IF_STRICT,
    ),
    "greedy outside forms": (
        DOMAIN, "slots:\n  dish", TEXT_SLOT % "type: from_text" + "  dish", "W213", 7, IF_STRICT,
    ),
    "off the token edge": (NLU, END, "    - two [pie](dish)s\n", "W306", 9, IF_STRICT),
    "example in another case": (NLU, END, "    - Hello\n", "W309", 9, IF_STRICT),
    "unmarked entity": (NLU, END, "    - get me soup please\n", "W310", 9, IF_STRICT),
    "undeclared entity": (NLU, END, "    - [two](count) more\n", "W311", 9, IF_STRICT),
    "checkpoint with no way in": (
        STORIES, END, "- story: b\n  steps:\n  - checkpoint: c\n  - action: utter_done\n",
        "W405", 10, IF_STRICT,
    ),
    "checkpoint that only reaches itself": (
        STORIES, END,
        "- story: b\n  steps:\n  - checkpoint: c\n  - action: utter_done\n  - checkpoint: c\n",
        "W411", 10, IF_STRICT,
    ),
    "checkpoint with no way on": (STORIES, END, "  - checkpoint: c\n", "W412", 8, IF_STRICT),
    "undeclared retrieval intent": (
        NLU, END, "- intent: faq/a\n  examples: |\n    - why\n",
        "W218", 11, IF_STRICT,
    ),
}  # fmt: skip


def with_fault(file, old, new):
    assert old is END or old in SOUND[file]
    return SOUND | {file: SOUND[file] + new if old is END else SOUND[file].replace(old, new, 1)}


@pytest.fixture
def run(command_folder, capsys):
    def run(files, *flags):
        write(command_folder, files)
        return main(["data", "validate", *flags]), capsys.readouterr().out

    return run


def test_a_sound_bot_has_no_problems(run):
    assert run(SOUND, "--strict") == (0, "No problems found.\n")


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_fault(run, fault):
    *change, code, line, exit_codes = fault
    files = with_fault(*change)
    status, output = run(files, "--format", "json")
    report = json.loads(output)
    (found,) = (problem for problem in report["problems"] if problem["code"] == code)
    file = DOMAIN if code in ("W214", "W217") else change[0]
    assert (Path(found["file"]), found["line"]) == (Path(file), line)
    assert report["passed"] == (not status) == (not found["fails"])
    assert [status, run(files, "--fail-on-warnings")[0], run(files, "--strict")[0]] == exit_codes


def test_a_contradiction_names_both_sides(run):
    status, output = run(with_fault(*FAULTS["contradiction"][:3]), "stories")
    assert status == 1
    assert f"{Path(STORIES)}:11: E404" in output
    assert "story 'other' runs 'utter_done'" in output
    assert f"rule 'order' ({Path(RULES)}:6) runs 'order_form'" in output


def test_stories_alone_fail_for_conflicts_only(run):
    for name in ("missing action", "missing form slot", "undeclared in stories", "triggers"):
        assert run(with_fault(*FAULTS[name][:3]), "stories", "--fail-on-warnings")[0] == 0
    conflict = with_fault(*FAULTS["conflict"][:3])
    assert run(conflict, "stories")[0] == 0
    assert run(conflict, "--fail-on-warnings", "stories")[0] == 1


def test_a_missing_or_empty_domain_fails(run):
    assert "domain.yml: E100" in run({NLU: SOUND[NLU]})[1]
    assert "domain.yml: E210" in run({DOMAIN: 'version: "3.1"\n'})[1]


def test_a_domain_folder_is_read_as_training_reads_it(run):
    twice = with_fault(*FAULTS["intent listed twice"][:3])[DOMAIN]
    assert (
        "E211"
        in run({"domain/main.YML": twice, "domain/.copy.yml": "a: 1", "domain/.old.yml": "a: 1"})[1]
    )


def test_a_domain_without_data_passes(run):
    status, output = run({DOMAIN: SOUND[DOMAIN]}, "--fail-on-warnings")
    assert (status, "data: W104" in output) == (0, True)


def test_an_unreadable_file_brings_no_other_problems(run):
    status, output = run(SOUND | {STORIES: "stories: [\n"})
    assert (status, output.splitlines()[-1]) == (1, "1 error, 0 warnings. Failed for E102.")


def test_repeats_are_counted_and_all_shows_them(run):
    files = with_fault(DOMAIN, END, "".join(f"  utter_{n}: [text: x]\n" for n in range(20)))
    output = run(files)[1]
    assert output.count(": W215") == 3
    assert "... and 17 more of W215" in output
    assert run(files, "--all")[1].count(": W215") == 20


def test_training_validates_as_its_flags_say(run, tmp_path, caplog):
    def train(name, *flags):
        caplog.clear()
        write(tmp_path, with_fault(*FAULTS[name][:3]))
        return main(["train", "core", *flags])

    strict = "--fail-on-validation-warnings"
    assert (train("conflict", strict), "W413" in caplog.text) == (1, True)
    assert not (tmp_path / "models").exists()
    assert (train("conflict"), "W413" in caplog.text) == (0, False)
    assert (train("conflict", "--validation-max-history", "2"), "W413" in caplog.text) == (0, True)
    assert train("conflict", strict, "--skip-validation") == 0
    assert (train("greedy in a form", strict), caplog.text.count("W207")) == (0, 1)
    assert (train("greedy in a form", "--skip-validation"), "W207" in caplog.text) == (0, False)
    assert train("contradiction", "--skip-validation") == 1
