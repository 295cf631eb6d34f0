"""Finds or trains the model that a replay uses."""

import logging
from contextlib import suppress
from pathlib import Path

from lalia.agent.bot import Bot
from lalia.archive.model_file import models_in, read_model
from lalia.errors import LaliaError
from lalia.migration.replay.recorded_entities import STAND_INS
from lalia.project.loader import ProjectPaths

logger = logging.getLogger(__name__)


def bot_to_replay(paths: ProjectPaths, named: Path | None, scratch: Path) -> Bot:
    if model := named or _newest(paths.root / "models"):
        bot = Bot(model, paths.root, paths.config, STAND_INS)
        if newer := _edited_since(bot.path, paths):
            logger.warning(
                "%s is newer than the model. Run 'lalia train' to replay with it.", newer
            )
    else:
        from lalia.training.trainer import Job, Training

        logger.info("There is no model of Lalia's, so one is trained in a temporary folder.")
        bot = Bot(Training(Job(paths, scratch)).run(), paths.root, paths.config, STAND_INS)
    if not bot.ensemble.policies:
        raise LaliaError(
            "The model has no dialogue part, so it answers nothing. Run 'lalia train'."
        )
    return bot


def _newest(folder: Path) -> Path | None:
    for path in models_in(folder):
        with suppress(LaliaError):  # one of Rasa's
            read_model(path)
            return path
    return None


def _edited_since(model: Path, paths: ProjectPaths) -> Path | None:
    data = paths.data or [paths.root / "data"]
    places = filter(None, (paths.config_file, paths.domain_path, *data))
    files = (file for place in places for file in (place, *place.rglob("*.y*ml")) if file.is_file())
    trained = model.stat().st_mtime
    return next((file for file in files if file.stat().st_mtime > trained), None)
