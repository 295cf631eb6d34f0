"""Trains and serves bots with Lalia and with Rasa, one after the other.

python benchmarks/against_rasa.py BOT... --rasa RASA_ENVIRONMENT/bin/rasa
"""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, cycle, islice, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from measuring import LALIA, compile_lalia, print_heading, print_row, run, writable_copy
from serving import CLIENTS, Conversation, Server, load, messages_for, serve, turn

from lalia.errors import Problems
from lalia.project.loader import ProjectPaths, load_project

MESSAGES, TURNS_IN_A_CONVERSATION = 300, 10
ROUNDS, CONVERSATIONS_IN_A_ROUND, LOAD_SECONDS = 6, 5, 3
REPEATS = 3  # of Lalia's training and start, which a short stall of the machine would distort
LARGE = 2000
TRAINING = "`train`, no cache (s)"
THROUGHPUT = f"{CLIENTS} clients (turns a second)"

Figures = dict[str, float]


def edit_one_response(bot: Path) -> None:
    for file in sorted(bot.rglob("*.yml")):
        edited, count = re.subn(
            r'(- text: +"?)(?=\w)', r"\1Well, ", file.read_text("utf-8"), count=1
        )
        if count:
            file.write_text(edited, "utf-8")
            return
    sys.exit("Found no response to edit.")


def cut_short(config: Path, epochs: int) -> None:
    """The pipeline's networks stay as large, so they serve as slowly."""
    settings = yaml.safe_load(config.read_text("utf-8"))
    for component in settings["pipeline"]:
        if component["name"] in ("DIETClassifier", "ResponseSelector"):
            component["epochs"] = epochs
    config.write_text(yaml.safe_dump(settings), "utf-8")


def measure_training(cli: list[str], bot: Path, times: int) -> Figures:
    costs = [run([*cli, "train", "--force"], bot) for _ in range(times)]
    figures = {
        TRAINING: statistics.median(cost.seconds for cost in costs),
        "`train`, peak memory (MB)": max(cost.megabytes for cost in costs),
    }
    if cli == LALIA:
        edit_one_response(bot)
        figures["`train` after editing one response (s)"] = run([*cli, "train"], bot).seconds
    return figures


def measure_start(cli: list[str], bot: Path, text: str, times: int) -> list[float]:
    seconds = []
    for _ in range(times):
        with serve(cli, bot, text) as server:
            seconds.append(server.seconds_to_first_reply)
    return seconds


class Trial:
    """One server's share of the rounds."""

    def __init__(self, server: Server, texts: list[str]) -> None:
        self.server, self._texts, self._senders = server, cycle(texts), map(str, count())
        self._alone: list[float] = []
        self._loaded: list[float] = []
        self._load_seconds = 0.0

    def take_turns(self) -> None:
        for sender, texts in islice(self._conversations(), CONVERSATIONS_IN_A_ROUND):
            self._alone += [turn(self.server.port, sender, text) for text in texts]

    def take_load(self) -> None:
        started = time.perf_counter()
        timely = takewhile(
            lambda _: time.perf_counter() < started + LOAD_SECONDS, self._conversations()
        )
        self._loaded += load(self.server.port, timely)
        self._load_seconds += time.perf_counter() - started

    def figures(self) -> Figures:
        slowest = statistics.quantiles(self._loaded, n=100)[-1]
        return {
            "One REST turn, median (ms)": 1000 * statistics.median(self._alone),
            THROUGHPUT: len(self._loaded) / self._load_seconds,
            f"{CLIENTS} clients, 99th percentile (ms)": 1000 * slowest,
        }

    def _conversations(self) -> Iterator[Conversation]:
        for sender in self._senders:
            yield sender, list(islice(self._texts, TURNS_IN_A_CONVERSATION))


def measure(config: Path, rasa: Path | None, large_epochs: int | None) -> list[Figures]:
    """Lalia in memory, Lalia on its default store, and Rasa on its own, which is memory."""
    source = config.parent
    texts, figures, trials = messages_for(source, MESSAGES), [], []
    contestants = [(LALIA, ["tracker_store: {type: in_memory}", ""])]
    contestants += [([str(rasa.absolute())], [""])] if rasa else []
    with ExitStack() as stack:
        for cli, all_endpoints in contestants:
            bot = writable_copy(source, Path(stack.enter_context(TemporaryDirectory()), "bot"))
            (bot / config.name).replace(bot / "config.yml")
            (bot / "endpoints.yml").write_text("")
            (bot / "credentials.yml").write_text("rest:\n")
            if large_epochs and cli != LALIA:
                cut_short(bot / "config.yml", large_epochs)
            times = REPEATS if cli == LALIA else 1
            training = measure_training(cli, bot, times)
            for endpoints in all_endpoints:
                (bot / "endpoints.yml").write_text(endpoints)
                starts = measure_start(cli, bot, texts[0], times - 1)
                server = stack.enter_context(serve(cli, bot, texts[0]))
                trials.append(Trial(server, texts))
                start = statistics.median([*starts, server.seconds_to_first_reply])
                figures.append(training | {"`run` to first reply (s)": start})
        # The servers take turns, so that a slow spell of the machine falls on all of them.
        for trial in trials * ROUNDS:
            trial.take_turns()
        memory = [{"Server memory (MB)": trial.server.megabytes()} for trial in trials]
        for trial in trials * ROUNDS:
            trial.take_load()
    return [a | trial.figures() | b for a, trial, b in zip(figures, trials, memory, strict=True)]


def shown(figure: float | None) -> str:
    return "" if figure is None else f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "bots", type=Path, nargs="+", metavar="BOT", help="a folder, or a config in it"
    )
    limit = f"train Rasa's NLU only so long on a bot with over {LARGE:,} examples"
    parser.add_argument("--large-epochs", type=int, metavar="N", help=limit)
    parser.add_argument("--rasa", type=Path, help="Rasa's command; without it, only Lalia runs")
    args = parser.parse_args()
    compile_lalia()
    for bot in args.bots:
        config = bot if bot.is_file() else bot / "config.yml"
        is_large = len(load_project(ProjectPaths(config.parent), Problems()).nlu.examples) > LARGE
        epochs = args.large_epochs if is_large else None
        figures = measure(config, args.rasa, epochs)
        ours, theirs = figures[:2], figures[2] if args.rasa else {}
        print_heading(
            config.parent.name, "Rasa, in memory", "Lalia, in memory", "Gain", "SQLite", "Gain"
        )
        for name in ours[0]:
            other, cells = theirs.get(name), []
            bound = "over " if epochs and other and name == TRAINING else ""
            for figure in (own[name] for own in ours):
                gain = other and (figure / other if name == THROUGHPUT else other / figure)
                cells += [shown(figure), bound + shown(gain)]
            print_row(name, bound + shown(other), *cells)


if __name__ == "__main__":
    main()
