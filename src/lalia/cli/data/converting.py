"""What `lalia data convert nlu` reads and writes."""

import argparse
import logging
from collections import Counter
from pathlib import Path

from lalia.cli.loading import report
from lalia.errors import LaliaError, Problems
from lalia.project.files import json_data_files
from lalia.project.nlu.csv_items import csv_bytes, read_csv_items
from lalia.project.nlu.items import NluFiles, nlu_text, read_nlu_files
from lalia.project.nlu.json_items import read_json_items
from lalia.project.writing.saving import digest_on_disk, save

logger = logging.getLogger(__name__)
_FORMATS = {"yaml": "yaml", "yml": "yaml", "csv": "csv"}
_TABLES = (".csv", ".tsv", ".txt")
_UNREAD = {
    ".md": "Convert it to YAML with Rasa 2.8's 'rasa data convert nlu'.",
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "Save it as 'CSV UTF-8'."),
}


def convert_nlu(args: argparse.Namespace) -> None:
    out, wanted = _target(args)
    problems = Problems()
    data = _read(args.data, problems)
    report(problems)
    if not data.items:
        names = ", ".join(map(str, args.data))
        hint = " A table must be named by itself." if any(p.is_dir() for p in args.data) else ""
        raise LaliaError(f"There is no NLU data in {names}: no example was found.{hint}")
    if out.resolve() in {path.resolve() for path in data.paths}:
        raise LaliaError(f"{out} is among the files to convert. Choose another --out.")
    if out.exists() and "force" not in args:
        raise LaliaError(f"{out} exists. Choose another --out, or replace it with --force.")
    if wanted == "csv" and data.responses:
        logger.warning("A CSV file holds no responses, so %d are left out.", len(data.responses))
    is_csv = wanted == "csv"
    content = csv_bytes(data.items) if is_csv else nlu_text(data.items, data.responses).encode()
    save(out, content, digest_on_disk(out) if "force" in args else None)
    counts = Counter(item.kind for item in data.items for _ in item.lines)
    print(f"{out}: {', '.join(f'{kind} examples: {count}' for kind, count in counts.items())}")


def _target(args: argparse.Namespace) -> tuple[Path, str]:
    out, first = getattr(args, "out", Path("converted_data")), args.data[0]
    named = "" if out.is_dir() else out.suffix.lower().removeprefix(".")
    other = "yaml" if first.suffix.lower() in (*_TABLES, ".json") else "csv"
    given = getattr(args, "format", named or other)
    if (wanted := _FORMATS.get(given)) is None:
        raise LaliaError(f"The format '{given}' cannot be written. Choose yaml or csv.")
    if not named:
        name = first.resolve().stem
        return out / f"{name}_converted.{'csv' if wanted == 'csv' else 'yml'}", wanted
    if _FORMATS.get(named, wanted) != wanted:
        raise LaliaError(f"The name {out} does not fit the format '{given}'. Change one of them.")
    return out, wanted


def _read(paths: list[Path], problems: Problems) -> NluFiles:
    others = [p for p in paths if p.is_file() and p.suffix.lower() in (*_TABLES, *_UNREAD, ".json")]
    data = read_nlu_files([path for path in paths if path not in others], problems)
    for path in dict.fromkeys([*others, *json_data_files(paths)]):
        if (suffix := path.suffix.lower()) in _UNREAD:
            raise LaliaError(f"{path} is not YAML, CSV or JSON. {_UNREAD[suffix]}")
        data.items += read_json_items(path) if suffix == ".json" else read_csv_items(path, problems)
        data.paths.append(path)
    return data
