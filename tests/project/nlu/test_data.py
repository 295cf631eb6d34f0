import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.projects import load, places

from lalia.project.nlu.markup import MarkupError, Span, parse_markup

MARKUPS = {
    "to [Oslo](city)": [Span(3, 7, "city", "Oslo")],
    "to [Oslo](city:OSL)": [Span(3, 7, "city", "OSL")],
    'to [Oslo]{"entity": "city", "role": "to", "group": 1}': [
        Span(3, 7, "city", "Oslo", "to", "1")
    ],
    'to [Oslo][{"entity": "a"}, {"entity": "b", "value": 2}]': [
        Span(3, 7, "a", "Oslo"),
        Span(3, 7, "b", 2),
    ],
    "to[ Oslo](city)": [Span(3, 7, "city", "Oslo")],
}


@pytest.mark.parametrize("marked", MARKUPS)
def test_markup(marked):
    assert parse_markup(marked) == ("to Oslo", MARKUPS[marked])


def test_plain_brackets_are_text():
    assert parse_markup("a [b] (c) d[0][1]") == ("a [b] (c) d[0][1]", [])


@given(st.text('[](){}":, abentiy'))
def test_any_markup_gives_spans_in_the_text_or_a_markup_error(marked):
    try:
        text, spans = parse_markup(marked)
    except MarkupError:
        return
    assert all(0 <= span.start < span.end <= len(text) for span in spans)


def test_every_kind_of_item(tmp_path):
    nlu = """\
        NLU:
          - intent: faq/hours
            examples: |
              - when

              -how late
          - intent: 007
            examples:
              - text: bond
                metadata: {x: 1}
          - {synonym: New York, examples: "- NYC"}
          - {regex: zip, examples: '- \\d{5}'}
          - {lookup: city, examples: "- data/cities.txt"}
        responses: {utter_faq/hours: [{text: Always.}]}
    """
    files = {"data/cities.txt": "\ufeffOslo\r\n\r\nRome\r\n".encode()}
    project, problems = load(tmp_path, files, nlu=nlu)
    found = [(e.text, e.intent, e.retrieval_intent, e.at.line) for e in project.nlu.examples]
    assert found == [
        ("when", "faq", "faq/hours", 4),
        ("how late", "faq", "faq/hours", 6),
        ("bond", "007", None, 9),
    ]
    assert project.nlu.synonyms == {"NYC": "New York"}
    assert project.nlu.regexes == {"zip": [r"\d{5}"]}
    assert project.nlu.lookups == {"city": ["Oslo", "Rome"]}
    assert "utter_faq" in project.domain.actions
    assert problems == []


def test_problems_come_together_with_their_lines(tmp_path):
    nlu = """\
        nlu:
          - intent: a
            examples: |
              - fine
              no dash
              - [x]{entity: y}
              - [x](open
          - regex: r
            examples: |
              - (unclosed
          - examples: "- whose?"
          - intent: empty
          - {intent: , examples: "- whose?"}
          - {intent: a, synonym: b}
    """
    found = [(code, line) for code, _, line in places(load(tmp_path, nlu=nlu)[1])]
    assert found == [
        ("W302", 5),
        ("E303", 6),
        ("W303", 7),
        ("E304", 10),
        ("W302", 11),
        ("W301", 12),
        ("W302", 13),
        ("E301", 14),
    ]


def test_other_files_in_the_data_folder(tmp_path):
    files = {
        "data/a.yaml": "nlu: [{intent: a, examples: '- hi'}]",
        "data/deep/B.YML": "nlu: [{intent: b, examples: '- ho'}]",
        "data/.hidden.yml": "not: [yaml",
        "data/comments.yml": "# nothing",
        "data/names.txt": "x".encode("utf-16"),
        "data/old.md": "## intent:greet\n- hi\n",
        "data/typo.yml": "storys: []",
    }
    project, problems = load(tmp_path, files)
    assert [example.intent for example in project.nlu.examples] == ["a", "b"]
    assert places(problems) == [("W103", "old.md", 0), ("W102", "typo.yml", 1)]
