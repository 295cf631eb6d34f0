import json
from pathlib import Path

import pytest
from support.projects import examples, load, parser, places, write

from lalia.cli.main import main
from lalia.project.nlu.markup import Span


def document(**sections):
    return json.dumps({"rasa_nlu_data": sections}, indent="\t")


def trip(text, start, end, **more):
    entity = {"start": start, "end": end, "entity": "city"} | more
    return {"text": text, "intent": "go", "entities": [entity]}


WHOLE = document(
    common_examples=[
        trip("to Tromsø 😀", 3, 9),
        trip(" to OSL now", 3, 8, value="Oslo", role="to"),
        {"text": "when/where?", "intent": "faq/hours", "metadata": {"by": "script"}},
    ],
    entity_synonyms=[{"value": "Oslo", "synonyms": ["Kristiania"]}],
    regex_features=[{"name": "ticket", "pattern": r"TK-\d+"}],
    lookup_tables=[
        {"name": "city", "elements": ["Bergen"]},
        {"name": "town", "elements": "data/towns.txt"},
    ],
)


@pytest.mark.parametrize("text", [WHOLE, "\ufeff" + WHOLE.replace("\n", "\r\n")])
def test_json_is_read_beside_yaml(tmp_path, text):
    files = {"data/old.JSON": text.encode(), "data/towns.txt": "Voss\n", "data/menu.json": "[1"}
    project, problems = load(tmp_path, files, nlu=examples(greet=["hi"]))
    nlu = project.nlu
    assert [(e.text, e.retrieval_intent or e.intent, e.entities) for e in nlu.examples] == [
        ("to Tromsø 😀", "go", [Span(3, 9, "city", "Tromsø")]),
        ("to OSL now", "go", [Span(3, 6, "city", "Oslo", "to")]),
        ("when/where?", "faq/hours", []),
        ("hi", "greet", []),
    ]
    assert nlu.synonyms == {"Kristiania": "Oslo"}
    assert nlu.regexes == {"ticket": [r"TK-\d+"]}
    assert nlu.lookups == {"city": ["Bergen"], "town": ["Voss"]}
    assert places(problems) == [("W305", "old.JSON", 28)]


def test_faults_are_given_their_lines(tmp_path):
    text = """\
        {"rasa_nlu_data": {"common_examples": [
          {"text": "no intent"},
          {"intent": "go"},
          {"text": "go", "intent": "go", "entities": [{"start": 5, "end": 9, "entity": "city"}]}
        ], "regex_features": [{"name": "open", "pattern": "("}]}}
        """
    _, problems = load(tmp_path, {"data/old.json": text})
    lines = [(code, line) for code, _, line in places(problems)]
    assert lines == [("W302", 2), ("E107", 3), ("W303", 4), ("E304", 5)]


async def test_a_bot_learns_from_json_alone(tmp_path):
    data = document(common_examples=[{"text": "hello", "intent": "greet"}])
    write(tmp_path, {"data/nlu.json": data})
    parse = parser(tmp_path, config="pipeline: [KeywordIntentClassifier]")
    assert (await parse("hello"))["intent"]["name"] == "greet"


def test_splitting_and_converting_a_folder_lose_no_json(command_folder):
    greetings = [{"text": f"hello {number}", "intent": "greet"} for number in range(5)]
    files = {
        "data/old.json": document(common_examples=greetings),
        "data/words.json": document(entity_synonyms=[{"value": "Oslo", "synonyms": ["OSL"]}]),
    }
    write(command_folder, files)
    assert main(["data", "split", "nlu", "--out", "parts"]) == 0
    assert main(["data", "convert", "nlu", "--data", "data", "--out", "all.yml"]) == 0
    split = "".join(Path(f"parts/{part}_data.yml").read_text() for part in ("training", "test"))
    for written in (split, Path("all.yml").read_text()):
        assert written.count("- hello ") == 5
        assert "- OSL" in written
