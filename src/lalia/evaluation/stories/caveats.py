"""What a score on stories does not show."""

from lalia.evaluation.stories.failures import story_failures
from lalia.evaluation.stories.replay import PlayedStory
from lalia.evaluation.stories.results import StoryResults
from lalia.events import UserUttered


def caveats(results: StoryResults) -> list[str]:
    notes, total, trained_on = [], len(results.stories), results.trained_on
    if trained_on:
        share = "These" if trained_on == total else f"{trained_on:,} of these"
        notes.append(f"{share} are training stories, which say little of new conversations.")
    events = (step.event for story in results.stories for step in story.steps)
    if not results.with_nlu and any(isinstance(e, UserUttered) and e.text for e in events):
        notes.append("The users' texts were not parsed. Add --e2e to check them too.")
    return notes + [_served_otherwise(story) for story in results.stories if story.served]


def _served_otherwise(story: PlayedStory) -> str:
    why = "since it hides turns that only rules cover from the story policies."
    if wrong := story.served and story_failures(story.served):
        at, test, got = wrong[0].at, wrong[0].test, wrong[0].got
        return f"{at}: {test} passes, but a served bot would choose {got} here, {why}"
    return f"{story.path.at}: story '{story.path.name}' fails, but a served bot follows it, {why}"
