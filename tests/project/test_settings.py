import logging

import pytest
from support.projects import examples, places, stock, train, write

from lalia.errors import Problems, ProjectError
from lalia.project.endpoints.reading import read_endpoints
from lalia.project.loader import ProjectPaths
from lalia.server.channels.registry import read_channels
from lalia.training.trainer import Job, Training

NLU = examples(a=["x"], b=["y"])


def endpoints(tmp_path, text):
    problems = Problems()
    found = read_endpoints(write(tmp_path, endpoints=text) / "endpoints.yml", problems)
    return found, list(problems)


def test_endpoints_take_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST", "actions.internal")
    monkeypatch.setenv("SECONDS", "2.5")
    text = 'action_endpoint:\n  url: "http://${HOST}/webhook"\n  timeout: ${SECONDS}\n  token: 0123'
    found, problems = endpoints(tmp_path, text)
    assert (found.actions.url, found.actions.timeout) == ("http://actions.internal/webhook", 2.5)
    assert (found.actions.token, problems) == ("0123", [])


def test_an_unset_variable_is_an_error_only_where_it_is_used(tmp_path):
    text = "tracing:\n  type: otlp\n  password: ${NOT_SET}\nnlg:\n  url: ${NOT_SET}"
    found = [(code, line) for code, _, line in places(endpoints(tmp_path, text)[1])]
    assert found == [("W601", 1), ("E108", 5)]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("tracker_store: {type: redis.}", "redis"),
        ("event_broker: {type: kafka.}", "kafka"),
        ("lock_store: {type: \uff53\uff51\uff4c}", "SQL"),
    ],
)
def test_a_slip_in_a_type_is_named(tmp_path, text, meant):
    assert [problem.fix for problem in endpoints(tmp_path, text)[1]] == [f"Did you mean '{meant}'?"]


@pytest.mark.parametrize(
    ("text", "has_rest", "codes"),
    [
        ("rest:\nrasa: {url: x}", True, []),
        ("rest:\nwebexteams: {a: b}", True, ["W602"]),
        ("webexteams:", False, ["W602"]),
    ],
)
def test_credentials(tmp_path, text, has_rest, codes):
    problems = Problems()
    path = write(tmp_path, credentials=text) / "credentials.yml"
    assert bool(read_channels(path, None, tmp_path, problems)) == has_rest
    assert [problem.code for problem in problems] == codes


def test_unknown_and_ignored_options_are_named(tmp_path, caplog):
    config = stock("{name: DIETClassifier, epoch: 3, run_eagerly: true, entity_recognition: no}")
    with caplog.at_level(logging.WARNING):
        Training(Job(ProjectPaths(write(tmp_path, config=config, nlu=NLU))))
    assert "W501 DIETClassifier has no option 'epoch'" in caplog.text
    assert "Did you mean 'epochs'?" in caplog.text
    assert "W502 DIETClassifier ignores 'run_eagerly'" in caplog.text


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (stock("{name: DIETClassifier, epochs: many}"), "config.yml:7: E107"),
        (stock("{name: DIETClassifier, transformer_size: 30}"), "multiple of"),
        (stock("{name: DIETClassifier, featurizers: [nope]}"), "alias 'nope'"),
        (stock("name: DietClasifier"), "Did you mean 'DIETClassifier'?"),
        ("pipeline: [{name: WhitespaceTokenizer}, {name: DIETClassifier}]", "needs a featurizer"),
    ],
)
def test_a_wrong_config_stops_training_before_it_starts(tmp_path, config, expected):
    with pytest.raises(ProjectError) as error:
        train(write(tmp_path, config=config, nlu=NLU))
    assert expected in str(error.value)
    assert not (tmp_path / "models").exists()
