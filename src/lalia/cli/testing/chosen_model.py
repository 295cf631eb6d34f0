"""The model to test, and the config that names its custom components."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lalia.agent.bot import Bot


def load_tested_bot(args: argparse.Namespace, model: Path | None = None) -> "Bot":
    from lalia.agent.bot import Bot

    return Bot(model or Path(getattr(args, "model", "models")), config=first_config(args))


def first_config(args: argparse.Namespace) -> Path | None:
    """Plain `lalia test` may be given several."""
    given = getattr(args, "config", None)
    return given[0] if isinstance(given, list) else given
