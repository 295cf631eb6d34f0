"""The SQL broker, and importing from Rasa's tables, on each real database."""

import asyncio
import json
import logging
import sqlite3
from contextlib import closing

import pytest
from support.projects import write
from support.publishing import GREETER, published, stored
from support.servers import MariaDB, PostgreSQL, shared_server

from lalia import events as ev
from lalia.cli.main import main


@pytest.fixture(params=[None, PostgreSQL, MariaDB], ids=["sqlite", "pg", "maria"])
def server(request):
    return request.param and shared_server(request.param)


@pytest.fixture
def database(server, tmp_path):
    """Its section of endpoints.yml, and a function that runs a statement in it."""
    section = server.fresh() if server else {"type": "SQL"}

    def run(sql):
        path = tmp_path / section.get("db", "events.db")
        opened = (
            server.connect(section["db"]) if server else sqlite3.connect(path, isolation_level=None)
        )
        with closing(opened) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else None

    return section, run


async def test_rows_have_rasas_columns_and_a_repeat_adds_none(database, bot, command_folder):
    section, run = database
    chat = bot(endpoints=json.dumps({"event_broker": section}), **GREETER)
    await chat.say("/greet", "Zoë 🙌")
    await chat.append(ev.BotUttered("\0 ? %s 🙌" + "x" * 70_000), sender="Zoë 🙌")
    await published(chat)
    assert await asyncio.to_thread(main, ["export"]) == 0
    rows = run("SELECT sender_id, data FROM events ORDER BY id")
    assert {sender for sender, _ in rows} == {"Zoë 🙌"}
    assert [json.loads(data) for _, data in rows] == await stored(chat, "Zoë 🙌")


async def test_table_that_rasa_made_is_left_alone(database, bot, caplog):
    section, run = database
    run("CREATE TABLE events (id INTEGER PRIMARY KEY, sender_id VARCHAR(255), data TEXT)")
    chat = bot(endpoints=json.dumps({"event_broker": section}), **GREETER)
    await chat.say("/greet")
    await published(chat)
    assert run("SELECT * FROM events") == []
    rows = run("SELECT data FROM lalia_events ORDER BY id")
    assert [json.loads(data) for (data,) in rows] == await stored(chat)
    assert "'lalia_events'" in caplog.text


def test_import_finds_rasas_table_in_the_configured_database(database, command_folder, caplog):
    section, run = database
    section.setdefault("db", "rasa.db")
    run(
        "CREATE TABLE events (id INTEGER, sender_id VARCHAR(255), type_name VARCHAR(255), data TEXT)"
    )
    for number, sender in enumerate(["ada", "Ada", "ada"], 1):
        event = json.dumps({"event": "user", "text": f"{sender} {number}", "timestamp": number})
        run(f"INSERT INTO events VALUES ({number}, '{sender}', 'user', '{event}')")
    before = run("SELECT * FROM events")
    write(command_folder, endpoints=json.dumps({"tracker_store": section}))
    caplog.set_level(logging.INFO, "lalia")
    assert main(["import", "conversations"]) == 0
    assert "2 new" in caplog.text
    assert main(["export", "conversations", "--out", "all.jsonl"]) == 0
    trackers = map(json.loads, (command_folder / "all.jsonl").read_bytes().splitlines())
    texts = {t["sender_id"]: [event["text"] for event in t["events"]] for t in trackers}
    assert texts == {"ada": ["ada 1", "ada 3"], "Ada": ["Ada 2"]}
    assert run("SELECT * FROM events") == before
