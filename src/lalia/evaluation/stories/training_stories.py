"""The stories and rules that a model learned from, as their files have them now."""

import msgspec

from lalia.agent.bot import Bot
from lalia.errors import Problems
from lalia.evaluation.stories.results import StoryResults
from lalia.project.loader import read_data_files
from lalia.project.stories import Step, Story, read_stories


def training_stories(bot: Bot) -> list[Story]:
    """Those in `data/`, if the model names no file that is here. Faults are left to training."""
    root, names = bot.project.root, bot.manifest.story_files
    paths = [root / name for name in names if (root / name).is_file()] or [root / "data"]
    stories = []
    for file in read_data_files(paths, Problems()):
        stories += read_stories(file["stories"], bot.domain)
        stories += read_stories(file["rules"], bot.domain, are_rules=True)
    return stories


def count_trained_on(results: StoryResults, bot: Bot) -> int:
    known = {_content(story) for story in training_stories(bot) if not story.is_rule}
    paths = (played.path for played in results.stories)
    return sum(all(_content(story) in known for story in path.stories) for path in paths)


def _content(story: Story) -> bytes:
    steps = [step.options if isinstance(step, Step) else step.name for step in story.steps]
    return msgspec.json.encode(steps)
