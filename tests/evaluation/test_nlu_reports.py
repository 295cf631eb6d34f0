"""The reports that the HTTP API gives."""

from lalia.errors import Location
from lalia.evaluation.nlu.scores import nlu_scores
from lalia.project.nlu.data import Example
from lalia.project.nlu.markup import parse_markup


def case(marked, intent, ranking, **more):
    text, spans = parse_markup(marked)
    example = Example(
        text, intent.split("/")[0], Location(""), spans, intent if "/" in intent else None
    )
    ranked = [{"name": name, "confidence": 0.5} for name in ranking]
    return example, {"intent": ranked[0], "intent_ranking": ranked, "entities": [], **more}


def test_the_three_reports():
    found = [
        {"entity": "city", "role": "to", "start": 3, "end": 6, "extractor": "CRFEntityExtractor"},
        {"entity": "time", "start": 12, "end": 15, "extractor": "DucklingEntityExtractor"},
    ]
    selected = {"faq": {"response": {"intent_response_key": "faq/price", "confidence": 0.7}}}
    scores = nlu_scores(
        [
            case(
                'to [New York]{"entity": "city", "role": "to"} now',
                "book",
                ["nlu_fallback", "book"],
                entities=found,
            ),
            case("when", "faq/hours", ["book"], response_selector=selected),
            case("how much", "faq/price", ["faq"], response_selector=selected),
        ]
    )
    intents, entities, responses = scores.values()
    assert intents["errors"] == [
        {"text": "when", "intent": "faq", "intent_prediction": {"name": "book", "confidence": 0.5}}
    ]
    assert intents["report"]["faq"]["confused_with"] == {"book": 1}
    assert list(entities) == ["CRFEntityExtractor"]
    city = entities["CRFEntityExtractor"]["report"]["city.to"]
    assert (city["precision"], city["recall"], city["support"]) == (1, 0.5, 2)
    assert (responses["accuracy"], responses["errors"][0]["intent_response_key_target"]) == (
        0.5,
        "faq/hours",
    )
    assert nlu_scores([case("hi", "greet", ["greet"])])["entity_evaluation"] is None
