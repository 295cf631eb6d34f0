"""Our parsers take any text."""

from contextlib import suppress
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from lalia.errors import Problems
from lalia.persona.patterns import pattern_reply
from lalia.project.nlu.markup import MarkupError, parse_markup
from lalia.project.persona.patterns import BUILT_IN, read_script
from lalia.project.yaml.reading import read_yaml

SCRIPT = read_script(BUILT_IN, Path(), Problems())


def texts_of(*pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=14).map("".join)


@given(texts_of("[a]", "[ b ]", "(e)", "(e:v)", '{"entity":"e"}', *'[](){}:" é'))
def test_entity_marks_lie_in_order_within_the_text(marked):
    with suppress(MarkupError):
        text, spans = parse_markup(marked)
        assert spans == sorted(spans, key=lambda span: span.start)
        assert all(0 <= span.start < span.end <= len(text) for span in spans)
        assert all(text[span.start : span.end] in marked for span in spans)


@given(texts_of("i am ", "you ", "my ", "sad ", "but ", "{1}", "\\1", *"İß.!\n’"))
def test_the_built_in_script_answers_anything(text):
    assert pattern_reply(SCRIPT, text).strip()


@given(texts_of("a: ", "- ", "&x ", "*x ", "<<: ", "!!int ", "\n", "  ", "\\ud83d", *"[]{},'\"|?1"))
def test_any_yaml_gives_a_value_or_a_problem_with_its_line(text):
    node = read_yaml(Path("a.yml"), problems := Problems(), content=text.encode())
    node.plain()
    assert all(1 <= problem.at.line <= text.count("\n") + 2 for problem in problems)
