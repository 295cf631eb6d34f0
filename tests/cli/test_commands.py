import json
import shutil
import subprocess
import sys
import urllib.request

import pytest
from support.projects import lalia, write

from lalia import __version__
from lalia.archive.model_file import models_in, read_model


@pytest.fixture
def project(starter, tmp_path):
    return shutil.copytree(starter, tmp_path / "bot")


def edit(path, old, new):
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def modules_after(arguments, cwd):
    code = (
        "import sys, contextlib; from lalia.cli.main import main\n"
        f"with contextlib.suppress(SystemExit): main({arguments})\n"
        "print(*sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, input="hello\n", capture_output=True, text=True
    )
    return set(run.stdout.splitlines()[-1].split())


def test_heavy_things_load_late(project):
    assert not modules_after(["--help"], project) & {"numpy", "aiohttp", "yaml"}
    served = modules_after(["shell"], project)
    assert served & {"numpy", "torch"} == {"numpy"}
    edit(project / "domain.yml", "My pleasure.", "Any time.")
    assert not modules_after(["train"], project) & {"torch", "aiohttp"}
    assert len(models_in(project / "models")) == 2


def test_version(tmp_path):
    assert lalia("--version", cwd=tmp_path).stdout == f"lalia {__version__}\n"


def test_only_what_changed_is_trained(project):
    assert "Nothing has changed" in lalia("train", cwd=project).stderr
    assert len(models_in(project / "models")) == 1
    edit(project / "domain.yml", "every day", "on weekdays")
    edit(project / "data/nlu.yml", "nlu:\n", "# a comment\nnlu:\n")
    assert "Trained" not in lalia("train", cwd=project).stderr
    assert "on weekdays" in lalia("shell", cwd=project, stdin="when are you open").stdout
    edit(project / "data/nlu.yml", "- hiya", "- howdy")
    assert lalia("train", "--dry-run", cwd=project).returncode == 1
    assert "Trained DIETClassifier" in lalia("train", cwd=project).stderr


def test_parts_paths_and_names(project):
    flags = [
        "-c",
        "config.yml",
        "-d",
        "domain.yml",
        "--out",
        "out",
        "--fixed-model-name",
        "c",
        "--force",
    ]
    assert (
        lalia("train", "core", "-s", "data", "--augmentation", "0", *flags, cwd=project).returncode
        == 0
    )
    manifest = read_model(project / "out/c.tar.gz").manifest
    assert (manifest.pipeline, len(manifest.policies)) == ([], 2)
    assert lalia("train", "nlu", "-u", "data/nlu.yml", cwd=project).returncode == 0
    assert models_in(project / "models")[0].name.startswith("nlu-")
    assert (
        json.loads(lalia("shell", cwd=project, stdin="hello").stdout)["intent"]["name"] == "greet"
    )
    assert (
        "Bot: Hello!"
        in lalia("shell", "--quiet", "out/c.tar.gz", cwd=project, stdin="/greet").stdout
    )


def test_buttons_are_choices(starter):
    lines = lalia(
        "shell", cwd=starter, stdin="hello\n1\n\njapanese\n/stop\nhello\n"
    ).stdout.splitlines()
    assert lines[2:5] == [
        "     1. Find a restaurant",
        "     2. Get the newsletter",
        "     3. Opening hours",
    ]
    assert lines[-2:] == ["You: japanese", "Bot: For Japanese food, try Paper Crane."]


def test_logging_flags(starter, tmp_path):
    result = lalia("--debug", "shell", "--log-file", tmp_path / "log", cwd=starter, stdin="hello")
    assert "rule 'Greet' data" in result.stderr
    assert (tmp_path / "log").read_text(encoding="utf-8") == result.stderr


@pytest.mark.parametrize("command", ["x", "data migrate"])
def test_rasas_other_commands_are_named(tmp_path, command):
    result = lalia(*command.split(), cwd=tmp_path)
    assert result.returncode == 2
    assert f"'{command}'" in result.stderr and "invalid choice" not in result.stderr


def test_rasas_other_flags_are_named(starter):
    result = lalia("train", "--finetune", "--epoch-fraction", "0.5", "--debug-plots", cwd=starter)
    assert (result.returncode, result.stderr.count("is not supported and is ignored")) == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", "--remote-storage", "aws"], "--remote-storage is not supported"),
        (["run", "--enable-api", "-i", "0.0.0.0"], "Add --auth-token"),
        (["run", "--auth-token", ""], "--auth-token is empty"),
        (["run"], "There is no model at 'models'"),
        (["train"], "data: E100 There is no such file or folder"),
        (["train", "--log-file", "no/such/folder"], "No such file or directory"),
    ],
)
def test_a_mistake_is_a_message(tmp_path, arguments, expected):
    result = lalia(*arguments, cwd=tmp_path)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert expected in result.stderr


def test_init_overwrites_nothing(tmp_path):
    result = lalia("init", "--no-prompt", cwd=write(tmp_path, domain="mine"))
    assert result.returncode == 1
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("domain.yml", "mine")
    ]


def test_run_serves_on_loopback_and_names_what_it_cannot(project, launch):
    write(
        project,
        endpoints="tracing: {type: otlp}",
        credentials="rest:\nwebexteams: {room: x}",
    )
    url, log = launch(cwd=project)
    assert url.startswith("http://127.0.0.1:")
    assert "'tracing' is not supported" in log
    assert "'webexteams' is not served" in log
    request = urllib.request.Request(
        f"{url}/webhooks/rest/webhook", b'{"sender": "a", "message": "I want sushi"}'
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        assert json.load(reply) == [
            {"recipient_id": "a", "text": "For Japanese food, try Paper Crane."}
        ]
    assert "Cannot listen on" in lalia("run", "-p", url.rpartition(":")[2], cwd=project).stderr
