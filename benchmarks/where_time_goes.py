"""Splits a bot's training, start-up and turn into their parts.

python benchmarks/where_time_goes.py BOT
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the lalia command does

import argparse
import asyncio
import gc
import http.client
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import LALIA, compile_lalia, print_heading, print_row, run, writable_copy
from serving import messages_for, serve, turn

from lalia.agent.agent import Agent
from lalia.agent.bot import Bot
from lalia.agent.channel import DirectChannel, Incoming
from lalia.project.endpoints.reading import Endpoints

REPEATS, MESSAGES, TURNS_IN_A_CONVERSATION = 5, 1000, 10
Parts = dict[str, float]


def importing(modules: str, bot: Path) -> float:
    code = f"import gc, os; gc.disable(); import {modules}; os._exit(0)"
    return statistics.median(run([sys.executable, "-c", code], bot).seconds for _ in range(REPEATS))


def training(bot: Path) -> tuple[Parts, float]:
    started = time.perf_counter()
    log = subprocess.run([*LALIA, "train"], cwd=bot, capture_output=True, text=True, check=True)
    whole, parts = time.perf_counter() - started, {"Python and torch": importing("torch", bot)}
    for name, seconds in re.findall(r"Trained (\w+).* in ([\d.]+) s", log.stderr):
        parts[name] = parts.get(name, 0) + float(seconds)
    return parts, whole


def starting(bot: Path, text: str) -> tuple[Parts, float]:
    starts = []
    for _ in range(REPEATS):
        with serve(LALIA, bot, text) as server:
            starts.append(server.seconds_to_first_reply)
    libraries = importing("aiohttp.web, msgspec, numpy, regex, uvloop, yaml", bot)
    started = time.perf_counter()
    Bot(bot / "models", bot)
    parts = {"Python and libraries": libraries, "Loading the model": time.perf_counter() - started}
    return parts, statistics.median(starts)


def greeting(port: int) -> float:
    started, connection = time.perf_counter(), http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/")
    connection.getresponse().read()
    connection.close()
    return time.perf_counter() - started


async def turning(bot: Path, texts: list[str]) -> tuple[Parts, float]:
    """The parts are timed in this process, the whole and the empty request over HTTP."""
    messages = [Incoming(str(n // TURNS_IN_A_CONVERSATION), text) for n, text in enumerate(texts)]

    async def median(work: Callable[[Incoming], Awaitable[object]]) -> float:
        times = []
        for message in messages:
            started = time.perf_counter()
            await work(message)
            times.append(time.perf_counter() - started)
        return statistics.median(times)

    async def answering(endpoints: Endpoints | None) -> float:
        agent, channel = Agent(Bot(bot / "models", bot), endpoints, bot), DirectChannel("rest")
        gc.freeze()
        seconds = await median(lambda message: agent.handle(message, channel))
        await agent.close()
        return seconds

    pipeline = Bot(bot / "models", bot).pipeline
    parsing = await median(lambda message: pipeline.parse(message.text))
    await pipeline.close()
    in_memory, on_disk = await answering(None), await answering(Endpoints())
    with serve(LALIA, bot, texts[0]) as server:
        empty = statistics.median(greeting(server.port) for _ in messages)
        whole = statistics.median(turn(server.port, f"+{m.sender_id}", m.text) for m in messages)
    parts = {"An empty request": empty, "Parsing": parsing, "Dialogue": in_memory - parsing}
    return parts | {"SQLite and its locks": on_disk - in_memory}, whole


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("bot", type=Path)
    source = parser.parse_args().bot
    compile_lalia()
    with TemporaryDirectory() as folder:
        bot, texts = writable_copy(source, Path(folder, "bot")), messages_for(source, MESSAGES)
        (bot / "endpoints.yml").write_text("")
        (bot / "credentials.yml").write_text("rest:\n")
        found = {
            "`train`": training(bot),
            "`run` to first reply": starting(bot, texts[0]),
            "One REST turn, on SQLite": asyncio.run(turning(bot, texts)),
        }
    print_heading("What", "Shares")
    for name, (parts, whole) in found.items():
        parts["the rest"] = whole - sum(parts.values())
        shares = ", ".join(f"{part} {seconds / whole:.0%}" for part, seconds in parts.items())
        print_row(f"{name}, {whole * 1000:,.1f} ms", shares)


if __name__ == "__main__":
    main()
