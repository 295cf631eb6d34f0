import sys

import numpy as np
import pytest
from support.projects import examples, parser, stock, train, write
from support.sample_data import BOOK, GREET, HOTEL, THANKS, TRIPS

from lalia.errors import LaliaError
from lalia.project.loader import ProjectPaths
from lalia.training.trainer import Job, Training


def spans(result):
    return [(e["entity"], e["value"], e["extractor"]) for e in result["entities"]]


async def test_regex_extractor_with_a_large_lookup_table(tmp_path):
    table = "".join(f"      - town {number}\n" for number in range(100_000))
    nlu = examples(a=["[TK-1](ticket) in [town 1](town)"]) + (
        "  - {regex: ticket, examples: '- TK-\\d+'}\n"
        "  - {regex: not_an_entity, examples: '- and'}\n"
        f"  - lookup: town\n    examples: |\n{table}"
    )
    parse = parser(tmp_path, config="pipeline: [RegexEntityExtractor]", nlu=nlu)
    values = [
        value for _, value, _ in spans(await parse("tk-4471 and Town 99999, not town 100000"))
    ]
    assert values == ["tk-4471", "Town 99999"]


async def test_crf_extractor(tmp_path):
    parse = parser(
        tmp_path, config="pipeline: [WhitespaceTokenizer, CRFEntityExtractor]", nlu=TRIPS
    )
    result = await parse("fly from Bergen to New York")
    assert spans(result) == [
        ("city", city, "CRFEntityExtractor") for city in ("Bergen", "New York")
    ]
    assert [entity["role"] for entity in result["entities"]] == ["from", "to"]


async def test_keywords(tmp_path, caplog):
    nlu = examples(affirm=["sure", "ok"], deny=["not sure", "ok"])
    parse = parser(
        tmp_path,
        config="pipeline: [{name: KeywordIntentClassifier, case_sensitive: false}]",
        nlu=nlu,
    )
    intents = [
        (await parse(text))["intent"]["name"] for text in ("Sure!", "I'm not sure", "measure", "ok")
    ]
    assert intents == ["affirm", "deny", None, None]
    assert "W307 The keyword 'ok'" in caplog.text


@pytest.mark.parametrize(
    "intents", [{"greet": GREET, "book": BOOK}, {"greet": GREET, "book": BOOK, "thanks": THANKS}]
)
async def test_logistic_regression_gives_scikit_learns_probabilities(tmp_path, intents):
    linear_model = pytest.importorskip("sklearn.linear_model", reason="needs the sklearn extra")
    config = "pipeline: [WhitespaceTokenizer, CountVectorsFeaturizer, LogisticRegressionClassifier]"
    parse = parser(tmp_path, config=config, nlu=examples(**intents))
    taught = [
        (text.lower().replace("'", " ").replace(",", "").split(), i)
        for i in intents
        for text in intents[i]
    ]
    words = sorted({word for text, _ in taught for word in text})
    model = linear_model.LogisticRegression(class_weight="balanced")
    model.fit([[text.count(word) for word in words] for text, _ in taught], [i for _, i in taught])
    expected = model.predict_proba([[word in ("a", "room") for word in words]])[0]
    ranking = {
        intent["name"]: intent["confidence"] for intent in (await parse("a room"))["intent_ranking"]
    }
    assert [ranking[name] for name in model.classes_] == pytest.approx(expected, abs=1e-3)


async def test_jieba_with_a_dictionary_that_is_kept_in_the_model(tmp_path):
    pytest.importorskip("jieba", reason="needs the jieba extra")
    words = write(tmp_path, {"words/own.txt": "\ufeff去北京 99999\r\n".encode()}) / "words"
    config = f"pipeline: [{{name: JiebaTokenizer, dictionary_path: '{words}'}}]"
    parse = parser(tmp_path, config=config, nlu=examples(a=["你好"]))
    (words / "own.txt").unlink()
    text = "我们 去北京旅游"
    assert [text[start:end] for start, end in (await parse(text))["text_tokens"]] == [
        "我们",
        "去北京",
        "旅游",
    ]


@pytest.fixture
def spacy_model(tmp_path):
    spacy = pytest.importorskip("spacy", reason="needs the spacy extra")
    nlp, random = spacy.blank("en"), np.random.default_rng(0)
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": "GPE", "pattern": "Oslo"}, {"label": "X", "pattern": "room"}]
    )
    for word in sorted({word for text in GREET + BOOK + THANKS for word in text.lower().split()}):
        nlp.vocab.set_vector(word, random.normal(size=32).astype(np.float32))
    nlp.vocab.set_vector("chamber", nlp.vocab.get_vector("room"))
    nlp.to_disk(tmp_path / "spacy")
    return f"{{name: SpacyNLP, model: '{tmp_path / 'spacy'}'}}"


@pytest.mark.parametrize("classifier", ["DIETClassifier", "SklearnIntentClassifier"])
async def test_spacy_tokens_vectors_and_entities(tmp_path, spacy_model, classifier):
    if "Sklearn" in classifier:
        pytest.importorskip("sklearn", reason="needs the sklearn extra")
    extractor = "{name: SpacyEntityExtractor, dimensions: [GPE]}"
    config = (
        f"pipeline: [{spacy_model}, SpacyTokenizer, SpacyFeaturizer, {classifier}, {extractor}]"
    )
    parse = parser(tmp_path, config=config, nlu=HOTEL)
    result = await parse("a room, Oslo")
    assert result["text_tokens"] == [[0, 1], [2, 6], [6, 7], [8, 12]]
    assert spans(result) == [("GPE", "Oslo", "SpacyEntityExtractor")]
    assert (await parse("a chamber"))["intent"]["name"] == "book_room"  # known only by its vector


def test_a_package_that_is_no_spacy_model_is_not_imported(tmp_path, spacy_model):
    with pytest.raises(LaliaError, match="python -m spacy download pytest"):
        train(write(tmp_path, config="pipeline: [{name: SpacyNLP, model: pytest}]", nlu=HOTEL))


def test_a_spacy_model_that_does_not_load_says_why(tmp_path, spacy_model):
    settings = tmp_path / "spacy/config.cfg"
    settings.write_text(
        settings.read_text().replace('factory = "entity_ruler"', 'factory = "gone"')
    )
    with pytest.raises(LaliaError, match=r"(?s)does not load on spaCy.*'gone'.*spacy download"):
        parser(tmp_path, config=f"pipeline: [{spacy_model}, SpacyEntityExtractor]", nlu=HOTEL)


def test_a_missing_spacy_model_is_named_before_anything_is_trained(tmp_path):
    config = stock("DIETClassifier", "{name: SpacyNLP, model: xx_absent}", "SpacyEntityExtractor")
    with pytest.raises(LaliaError, match=r"(?s)config.yml:8: E507.*spacy download xx_absent"):
        Training(Job(ProjectPaths(write(tmp_path, config=config, nlu=HOTEL))))


async def test_pretrained_models_that_nothing_reads_need_not_be_there(tmp_path, caplog):
    config = stock(
        "{name: SpacyNLP, model: xx_absent}",
        "DIETClassifier",
        "{name: LanguageModelFeaturizer, model_weights: ./absent/folder}",
        "EntitySynonymMapper",
        "ResponseSelector",  # with no retrieval intent to learn
    )
    parse = parser(tmp_path, config=config, nlu=HOTEL)
    assert (await parse(BOOK[0]))["intent"]["name"] == "book_room"
    assert "config.yml:7: W506 SpacyNLP is left out" in caplog.text
    assert "config.yml:9: W506 LanguageModelFeaturizer is left out" in caplog.text


@pytest.mark.parametrize("reader", ["ResponseSelector", "CRFEntityExtractor"])
def test_a_pretrained_model_that_a_later_component_reads_is_kept(tmp_path, reader):
    config = stock("DIETClassifier", "LanguageModelFeaturizer", reader)
    nlu = HOTEL + "  - {intent: faq/hours, examples: '- when do you open'}\n"
    training = Training(Job(ProjectPaths(write(tmp_path, config=config, nlu=nlu)), force=True))
    assert "LanguageModelFeaturizer" in training.stale_parts


def test_a_missing_extra_is_named_with_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(LaliaError, match=r'needs scikit-learn.*pip install "\.\[sklearn\]"'):
        train(write(tmp_path, config=stock("LogisticRegressionClassifier"), nlu=HOTEL))
