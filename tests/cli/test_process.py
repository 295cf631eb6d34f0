import os

import pytest
from support.projects import lalia, train, write
from support.running import RunningBot

HOLDS_A_FILE = """
class Diary:
    def __del__(self):
        self.file.write(b"unflushed")
diary = Diary()
diary.file = open("diary.txt", "wb", buffering=0)
diary.cycle = diary  # which only the collector frees
"""


@pytest.mark.skipif(os.name != "posix", reason="it sends a POSIX signal")
def test_a_server_that_stops_closes_the_files_of_actions(tmp_path):
    rules = "rules: [{rule: hi, steps: [{intent: greet}, {action: action_hi}]}]"
    domain = "{intents: [greet], actions: [action_hi]}"
    train(write(tmp_path, domain=domain, rules=rules, config="policies: [RulePolicy]"))
    (tmp_path / "actions.py").write_text(HOLDS_A_FILE)
    with RunningBot(tmp_path) as bot:
        bot.process.terminate()
        assert bot.process.wait() == 0
    assert (tmp_path / "diary.txt").read_text() == "unflushed"


def test_training_closes_the_files_of_a_custom_component(tmp_path):
    config = """
        pipeline:
          - name: WhitespaceTokenizer
          - name: CountVectorsFeaturizer
          - name: components.Idle
          - {name: DIETClassifier, epochs: 1}
    """
    write(tmp_path, config=config, nlu="nlu: [{intent: greet, examples: '- hello'}]")
    idle = (
        "from lalia.nlu import Component\nclass Idle(Component):\n    def process(self, m): pass\n"
    )
    (tmp_path / "components.py").write_text(HOLDS_A_FILE + idle)
    result = lalia("train", "nlu", cwd=tmp_path)
    assert "Trained DIETClassifier" in result.stderr
    assert (tmp_path / "diary.txt").read_text() == "unflushed"
