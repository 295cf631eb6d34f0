import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from aiohttp import web
from support.projects import EXACT_POLICIES, Chat, ScriptedActions, train, write

from lalia.agent.bot import Bot
from lalia.cli.main import main
from lalia.errors import Problems
from lalia.evaluation.conversations.case_text import case_text
from lalia.evaluation.conversations.runner import run_cases
from lalia.project.conversation_tests import load_cases
from lalia.project.endpoints.reading import ActionEndpoint, Endpoint, Endpoints

FILES = {
    "config": EXACT_POLICIES + "pipeline: [WhitespaceTokenizer]\n",
    "domain": """\
        intents: [greet, book, inform, ask, affirm, deny, quiet]
        entities: [city]
        slots:
          city: {type: text, influence_conversation: false, mappings: [{type: from_entity, entity: city}]}
          vip: {type: bool, influence_conversation: false, mappings: [type: custom]}
        forms: {trip_form: {required_slots: [city]}}
        actions: [action_book]
        responses:
          utter_hi:
          - {text: Hi, buttons: [{title: Book, payload: /book}]}
          - {text: Hello, buttons: [{title: Go, payload: /book}]}
          - {text: Welcome back, condition: [{type: slot, name: vip, value: true}]}
          - {text: Yo, channel: slack}
          utter_ask_city: [text: "Where?"]
          utter_booked: [text: "{count} to {city}", text: "{city}: {count}"]
          utter_offer: [text: "More?"]
          utter_yes: [text: Good]
          utter_no: [text: Pity]
    """,
    "rules": """\
        rules:
        - {rule: greet, steps: [intent: greet, action: utter_hi]}
        - {rule: quiet, steps: [intent: quiet]}
        - {rule: start, steps: [intent: book, action: trip_form, active_loop: trip_form]}
        - rule: submit
          condition: [active_loop: trip_form]
          steps: [action: trip_form, active_loop: null, action: action_book]
    """,
    "stories": """\
        stories:
        - {story: takes, steps: [intent: ask, action: utter_offer, intent: affirm, action: utter_yes]}
        - {story: leaves, steps: [intent: ask, action: utter_offer, intent: deny, action: utter_no]}
    """,
}
BOOK = """user: '/book{"city": "Oslo"}'"""
STUB = "stubs: {action_book: {responses: {response: utter_booked, count: 2}, slots: {vip: yes}}}"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("cases"), **FILES)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        train(Path())
    return root


@pytest.fixture
def run(project, tmp_path):
    async def failures(text, endpoints=None):
        model = Bot(project / "models")
        cases = load_cases(write(tmp_path, {"a.yml": text}), model.domain, problems := Problems())
        assert cases and not list(problems)
        results = await run_cases(cases, model, endpoints or Endpoints(), tmp_path)
        return [(r.failure.expected, r.failure.got) for r in results if r.failure]

    return failures


def case(*turns, setting="channel: rest"):
    return f"conversations: [{{{setting}, turns: [{', '.join('{' + t + '}' for t in turns)}]}}]\n"


@pytest.mark.parametrize(
    "text",
    [
        case(
            *["user: /greet, bot: Hi"] * 8, *["user: /greet, bot: {text: Hello, buttons: [Go]}"] * 8
        ),
        case(
            "user: /greet, intent: greet, actions: utter_hi, bot: {response: utter_hi, buttons: [payload: /book]}"
        ),
        case("user: /greet, bot: Welcome back", setting="slots: {vip: true}"),
        case("user: /greet, bot: Yo", setting="channel: slack"),
        case("user: /quiet, bot: []"),
        case("user: /ask", "user: /deny, bot: Pity", setting="slots: {vip: true}"),
        case(
            "user: /book", "user: /greet, actions: [utter_hi, trip_form], bot: [Hi, utter_ask_city]"
        ),
        case(*[f"{BOOK}, bot: 2 to Oslo, slots: {{city: Oslo, vip: true}}"] * 8) + STUB,
        case(f"{BOOK}, bot: Own", setting="stubs: {action_book: {responses: Own}}") + STUB,
        case(
            f"{BOOK}, slots: {{city: null}}",
            setting="stubs: {action_book: {events: [event: reset_slots]}}",
        ),
    ],
)
async def test_cases_that_pass(run, text):
    assert await run(text) == []


@pytest.mark.parametrize(
    ("turn", "expected", "got"),
    [
        ("user: /greet, bot: Welcome back", '"Welcome back"', "utter_hi"),
        ("user: /greet, bot: Yo", '"Yo"', "utter_hi"),
        ("user: /greet, bot: {text: Hi, buttons: [Go]}", '"Hi" buttons: [Go]', "utter_hi"),
        ("user: /greet, bot: {buttons: []}", "buttons: []", "(/book)"),
        ("user: /ask, bot: utter_hi", "utter_hi", 'utter_offer "More?"'),
        ("user: /ask, bot: {contains: Less}", 'a text with "Less"', "More?"),
        ("user: /ask, bot: []", "no message", "More?"),
        ("user: /quiet, bot: Hi", '"Hi"', "no message"),
        ("user: /ask, intent: greet", "intent greet", "intent ask"),
        ("user: /ask, actions: []", "no action", "utter_offer"),
        ("user: /ask, slots: {city: Oslo}", 'slot city = "Oslo"', "slot city = null"),
        (f"{BOOK}, intent: book", "no action fails", "The action 'action_book' failed"),
    ],
)
async def test_cases_that_fail(run, turn, expected, got):
    [failure] = await run(case(turn))
    assert failure[0] == expected and got in failure[1]


@pytest.mark.parametrize(
    ("text", "code", "fix"),
    [
        (case("user: hi"), "E455", "'bot'"),
        (case("user: hi, bot: Hi, slot: {city: Oslo}"), "E451", "Did you mean 'slots'?"),
        (case("user: hi, bot: utter_hii"), "E452", "Did you mean 'utter_hi'?"),
        (case("user: hi, slots: {citty: null}"), "E452", "Did you mean 'city'?"),
        (case("user: hi, bot: "), "E453", "[]"),
        (case("user: hi, bot: {contains: ''}"), "E453", "Write the text"),
        (case("user: hi", "bot: Hi"), "E453", "- user:"),
        (case("user: hi, bot: Hi", setting="stubs: {action_bok: {}}"), "E452", "'action_book'"),
        (
            case("user: hi, bot: Hi", setting="stubs: {action_book: {events: [event: x]}}"),
            "E456",
            "followup",
        ),
        (
            case("user: hi, bot: Hi").replace("conversations", "conversatoins"),
            "E451",
            "'conversations'",
        ),
        (case("user: hi, bot: Hi") + "version: 9", "E454", "3.1"),
    ],
)
def test_mistakes_in_a_file(project, tmp_path, text, code, fix):
    domain = Bot(project / "models").domain
    load_cases(write(tmp_path, {"a.yml": text}), domain, problems := Problems())
    [problem] = problems
    assert problem.code == code and fix in problem.fix and problem.at.line


def test_only_broken_files_of_cases_are_reported(project, tmp_path):
    write(tmp_path, {"other.yml": "stories: [", "cases.yml": "conversations: ["})
    load_cases(tmp_path, Bot(project / "models").domain, problems := Problems())
    assert [Path(problem.at.file).name for problem in problems] == ["cases.yml"]


async def test_the_action_and_nlg_servers_are_asked(run, mock_server):
    async def answer(request):
        is_action = "next_action" in await request.json()
        said = {"responses": [{"response": "utter_booked"}]} if is_action else {"text": "Made up"}
        return web.json_response(said)

    url = await mock_server(answer)
    endpoints = Endpoints(ActionEndpoint(url=url), Endpoint(url=url))
    assert await run(case(f"{BOOK}, bot: Made up"), endpoints) == []


async def test_a_saved_conversation_passes(project, run):
    reply = {"responses": [{"text": "utter_no: ${HOME} #1"}]}
    chat = Chat(project, project / "models", ScriptedActions({"action_book": reply}))
    for text in ("/greet", "no idea", "/book", '/inform{"city": "no"}'):
        await chat.say(text)
    logged = (await chat.tracker()).all_events()
    text = case_text("saved", logged, chat.agent.bot.domain)
    await chat.agent.close()
    assert "bot: utter_hi" in text and "city: 'no'" in text and text.count("user:") == 4
    assert await run(f"{text}stubs: {json.dumps({'action_book': reply})}") == []
    assert await run(f"{text}stubs: {{action_book: }}") != []


def test_training_stories_are_read_where_the_model_had_them(command_folder, capsys):
    files = {f"flows/{name}.yml": FILES[name] for name in ("rules", "stories")}
    files["tests/a.yml"] = case("user: /ask, intent: ask")
    unused = "stories: [{story: unused, steps: [intent: greet, action: utter_no]}]"
    write(command_folder, files, domain=FILES["domain"], config="policies: [RulePolicy]", a=unused)

    def totals():
        assert main(["test", "conversations"]) == 0
        covered = json.loads(Path("results/conversation_report.json").read_bytes())["coverage"]
        return covered["rules"]["total"], covered["stories"]["total"]

    assert main(["train", "--data", "flows"]) == 0
    assert totals() == (4, 2)
    assert main(["test", "core", "-s", "flows", "--no-plot"]) == 0
    assert "These are training stories" in capsys.readouterr().out
    assert main(["test", "core", "-s", "data", "--no-plot"]) == 0
    assert "training stories" not in capsys.readouterr().out
    Path("flows").rename("gone")
    assert totals() == (0, 1)


def test_the_command(project, tmp_path, monkeypatch, capsys):
    cases = r"""
        conversations:
        - conversation: leaves
          turns: [user: /ask, {user: /deny, bot: Pity}]
        - conversation: "<odd> & \e"
          turns:
          - user: /greet
            bot: "]]> \x01"
    """
    settings = "tracker_store: {type: sql, password: '${NOT_SET}'}\nevent_broker: {type: file}"
    write(tmp_path, {"a.yml": cases, "endpoints.yaml": settings})
    monkeypatch.chdir(project)
    before = sorted(project.rglob("*"))
    flags = {"cases": "a.yml", "endpoints": "endpoints.yaml", "junit": "junit.xml", "out": "out"}
    arguments = [f"--{flag}={tmp_path / name}" for flag, name in flags.items()]
    assert main(["test", "conversations", *arguments]) == 1
    assert sorted(project.rglob("*")) == before
    shown = capsys.readouterr().out.replace("data\\", "data/")
    assert "a.yml:8: conversation '<odd> & " in shown and "\x1b" not in shown
    assert "utter_hi: rule 'greet' at data/rules.yml:2 (RulePolicy" in shown
    suites = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (suites.get("tests"), len(suites.findall(".//failure"))) == ("2", 1)
    covered = json.loads((tmp_path / "out/conversation_report.json").read_text())["coverage"]
    missed = {k: [(m["name"], m["line"]) for m in v["never_reached"]] for k, v in covered.items()}
    assert missed == {
        "rules": [("quiet", 3), ("start", 4), ("submit", 5)],
        "stories": [("takes", 2)],
        "responses": [("utter_ask_city", 14), ("utter_booked", 15), ("utter_yes", 17)],
    }
    [page] = (tmp_path / "out").glob("*.html")
    assert "&lt;odd&gt;" in page.read_text(encoding="utf-8")
    assert main(["test", "conversations"]) == 1  # there are no cases under tests/
