"""The inbox, the graph and the test report in a real browser."""

import pytest
from support.browser import browser, page  # noqa: F401
from support.projects import EXACT_POLICIES, examples, write

expect = pytest.importorskip("playwright.sync_api").expect
MARKUP = "<img src=x onerror=alert(1)>"
PROJECT = {
    "config": "pipeline: [{name: KeywordIntentClassifier}, {name: FallbackClassifier}]\n"
    + EXACT_POLICIES,
    "nlu": examples(greet=["hello"]),
    "domain": "intents: [greet]\nresponses:\n  utter_greet: [{text: Hi!}]\n",
    "rules": "rules:\n  - rule: greet\n    steps: [{intent: greet}, {action: utter_greet}]\n",
}
FAILING = "stories:\n  - story: mute\n    steps: [{intent: greet}, {action: action_restart}]\n"


def say(page, text):  # noqa: F811
    page.get_by_role("textbox", name="Message", exact=True).fill(text)
    page.get_by_role("button", name="Send").click()


def test_review_then_graph_then_tests(page, launch_studio, tmp_path):  # noqa: F811
    page.goto(launch_studio(write(tmp_path, {"tests/test_stories.yml": FAILING}, **PROJECT)))
    page.get_by_role("tab", name="Inbox").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    for text in ("please call me back", "please call me back on 020 7946 0958", MARKUP):
        say(page, text)
    expect(page.get_by_text("3 messages to review")).to_be_visible()

    odd = page.get_by_role("article", name=MARKUP)
    odd.get_by_role("button", name="Context").click()
    expect(odd.locator("strong")).to_have_text(MARKUP)
    odd.get_by_role("button", name="Dismiss", exact=True).click()

    group = page.get_by_role("article", name="please call me back")
    personal = group.get_by_role("listitem").filter(has=page.get_by_label("020 7946"))
    expect(personal.get_by_role("checkbox")).not_to_be_checked()
    personal.get_by_label("Wording").fill("ring my number")
    personal.get_by_role("checkbox").check()
    group.get_by_role("combobox").fill("call_back")
    group.get_by_role("combobox").press("Enter")
    group.get_by_label("The bot's answer").fill("We will call.")
    group.get_by_role("button", name="Start the intent with 2 examples").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    taught = (tmp_path / "data/nlu.yml").read_text()
    assert "- ring my number" in taught and "7946" not in taught

    page.get_by_role("tab", name="Graph").click()
    graph = page.locator(".lalia-graph")
    expect(graph).to_contain_text("utter_call_back")
    say(page, "hello")
    expect(graph.locator(".lg-caption")).to_have_text("This conversation")

    page.get_by_role("tab", name="Tests").click()
    page.get_by_role("button", name="Run the tests").click()
    page.frame_locator("iframe").get_by_role("link", name="test_stories.yml:").first.click()
    expect(page.get_by_role("tabpanel", name="Editor")).to_contain_text("action_restart")
