"""What the server asks of the process that trains or tests for it, and what it answers."""

from typing import Literal

from msgspec import Struct

ORDER, BODY, OUTCOME = "order.json", "body", "outcome.json"  # files in a folder of their own


class Order(Struct, kw_only=True):
    task: Literal["train", "test"]
    root: str
    config: str | None  # the project's own, which says what the body may name
    is_json: bool = False
    model: str = ""  # to test
    folds: int | None = None  # to cross-validate the body's config in, in place of a model
    has_stories: bool = False  # to test on, in place of examples
    is_end_to_end: bool = False
    saves: bool = False
    force: bool = False
    augmentation: int | None = None
    threads: int | None = None


class Outcome(Struct):
    file: str = ""  # a model or a report
    refusal: str = ""
