import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from support.projects import places, write

from lalia.errors import LaliaError, Problems
from lalia.server.channels.registry import read_channels

CODE = """\
from lalia.server.channels import Options, WebChannel
class Keys(Options):
    key: str
class Kiosk(WebChannel):
    name, options_type = "kiosk", Keys
class Nameless(WebChannel):
    pass
class Slashed(WebChannel):
    name = "a/b"
class Rest(WebChannel):
    name = "rest"
"""


@pytest.fixture
def read(tmp_path):
    def run(credentials, connector=None):
        files = {"components/own.py": CODE, "components/old.py": "import rasa.core"}
        path, problems = (
            write(tmp_path, files, credentials=credentials) / "credentials.yml",
            Problems(),
        )
        entries = read_channels(path, connector, tmp_path, problems)
        return [kind.name for kind, _ in entries], [
            (code, line) for code, _, line in places(problems)
        ]

    return run


@pytest.mark.parametrize(
    ("credentials", "served", "problems"),
    [
        ("", ["rest"], []),
        ("rasa: {url: 'http://localhost:5002/api'}", ["rest"], []),
        ("REST:\nSocketIO:", ["rest", "socketio"], []),
        ("rest:\nmattermost:\ncomponents.old.Input:", ["rest"], [("W602", 2), ("W602", 3)]),
        ("components.own.Kiosk: {key: 1}\ncomponents.own.Rest:", ["kiosk", "rest"], []),
        ("components.own.Kiosk:", [], [("E508", 1)]),
        ("components.own.Kiosk: {key: }", [], [("E508", 1)]),
        ("components.own.Nameless:\ncomponents.own.Slashed:", [], [("E620", 1), ("E620", 2)]),
        ("rest:\ncomponents.own.Rest:", ["rest"], [("E620", 2)]),
    ],
)
def test_what_is_served(read, credentials, served, problems):
    assert read(credentials) == (served, problems)


@pytest.mark.parametrize(
    "credentials",
    [
        "callback:",
        "callback: {url: localhost}",
        "callback: {url: 'http://localhost', secret: ''}",
        "socketio: {jwt_key: ''}",
        "socketio: {jwt_key: secret, jwt_method: none}",
        "socketio: {jwt_key: secret, jwt_method: RS256}",
    ],
)
def test_a_channel_that_would_be_open_or_mute_is_an_error(read, credentials):
    assert read(credentials)[1] == [("E502", 1)]


def test_a_private_key_is_refused_as_it_can_check_no_token(read):
    key = ec.generate_private_key(ec.SECP256R1())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    for pem, problems in ((private, [("E502", 1)]), (public, [])):
        entry = {"socketio": {"jwt_key": pem.decode(), "jwt_method": "ES256"}}
        assert read(json.dumps(entry))[1] == problems


def test_a_connector_is_served_alone_and_must_work(read):
    listed = "rest:\nmattermost:\ncomponents.old.Input:"
    assert read(listed, "SocketIO") == (["socketio"], [])
    assert read(listed, "callback") == ([], [("E502", 0)])
    for connector, advice in {
        "mattermost": "Built in are rest",
        "soketio": "Did you mean 'socketio'",
        "components.old.Input": "Port it to lalia.server.channels.WebChannel",
    }.items():
        with pytest.raises(LaliaError, match=advice):
            read(listed, connector)
