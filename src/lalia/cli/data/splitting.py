"""The files that `lalia data split` writes, and what it says of them."""

import argparse
import logging
from collections.abc import Iterable
from pathlib import Path

from lalia.cli.loading import report
from lalia.errors import LaliaError, Problems
from lalia.project.files import json_data_files
from lalia.project.loader import read_data_files
from lalia.project.nlu.items import NluFiles, nlu_text, read_nlu_files
from lalia.project.nlu.json_items import read_json_items
from lalia.project.splitting import split_nlu, split_stories
from lalia.project.writing.saving import digest_on_disk, save
from lalia.project.yaml.dumping import yaml_text

logger = logging.getLogger(__name__)
_HEADING = "# Written by 'lalia data split', which replaces this file when it runs again."


def write_nlu_split(args: argparse.Namespace) -> None:
    problems = Problems()
    data = read_nlu_files([args.nlu], problems)
    for path in json_data_files([args.nlu]):
        data.items += read_json_items(path)
    report(problems)
    if not _example_count(data):
        raise LaliaError(f"There are no NLU examples in {args.nlu}. Name their place with -u.")
    split = split_nlu(data, args.training_fraction, args.random_seed)
    parts = {"training_data.yml": split.training, "test_data.yml": split.test}
    files = {name: nlu_text(part.items, part.responses) for name, part in parts.items()}
    files |= {f"nlg_{name}": nlu_text([], part.responses) for name, part in parts.items()}
    _write({args.out / name: text for name, text in files.items()}, data.paths, args)
    if split.untested:
        names = ", ".join(split.untested)
        logger.warning("These intents have too few distinct examples to be tested: %s.", names)
    if split.shared:
        logger.warning("Texts under several intents stay in training: %d.", split.shared)
    for name, part in parts.items():
        intents = {item.name for item in part.items if item.kind == "intent"}
        print(f"{args.out / name}: examples: {_example_count(part)}, intents: {len(intents)}")


def _example_count(data: NluFiles) -> int:
    return sum(len(item.lines) for item in data.items if item.kind == "intent")


def write_story_split(args: argparse.Namespace) -> None:
    problems = Problems()
    sources = read_data_files([args.nlu], problems)
    splits = split_stories(sources, args.training_fraction, args.random_seed)
    report(problems)
    if not any("stories" in split.test for split in splits):
        raise LaliaError(f"There are no stories in {args.nlu}. Name their place with -u.")
    names = [split.path.name.casefold() for split in splits]
    files = {}
    for path, training, test in splits:
        has_namesake = names.count(path.name.casefold()) > 1
        folder = args.out / path.parent.relative_to(args.nlu) if has_namesake else args.out
        files[folder / f"train_{path.name}"] = training
        if "stories" in test:
            files[folder / f"test_{path.name}"] = test
    texts = {path: yaml_text(data) for path, data in files.items()}
    _write(texts, (split.path for split in splits), args)
    if not any(split.test.get("stories") for split in splits):
        logger.warning("No story is left for testing: there is one, or checkpoints join them all.")
    for path, data in files.items():
        counts = (f"{key}: {len(data[key])}" for key in ("stories", "rules") if key in data)
        print(f"{path}: {', '.join(counts)}")


def _write(files: dict[Path, str], sources: Iterable[Path], args: argparse.Namespace) -> None:
    read = {source.resolve() for source in sources}
    for path in files:
        if path.resolve() in read:
            raise LaliaError(f"{path} is among the files to split. Choose another --out.")
        is_foreign = path.exists() and not path.read_bytes().startswith(_HEADING.encode())
        if is_foreign and "force" not in args:
            raise LaliaError(f"{path} exists. Choose another --out, or replace it with --force.")
    for path, text in files.items():
        save(path, f"{_HEADING}\n{text}".encode(), digest_on_disk(path))
