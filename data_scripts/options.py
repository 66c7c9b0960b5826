"""The options that choose a task's data."""

from dataclasses import dataclass, field
from typing import Any

from .records import KINDS
from .tasks import TASKS


def _option(purpose: str) -> Any:
    return field(default=None, metadata={"help": purpose})


@dataclass(frozen=True)
class DataOptions:
    """From Python, each `*_file` may also be a `datasets.Dataset`. Columns that are not named are guessed."""

    task: str | None = _option(f"A corpus ({', '.join(TASKS)}), or the kind of your own data ({', '.join(KINDS)}).")
    data: str | None = _option("The corpus's folder or archive. Without it, an open corpus is downloaded.")
    train_file: str | None = _option("Your own training data: a file, a folder or an archive.")
    validation_file: str | None = _option("Your own validation data. Without it, a fifth of train is held out.")
    test_file: str | None = _option("Your own test data.")
    text_column: str | None = _option("The column of the text, or of its words. Give a name, or a number from 1.")
    text_pair_column: str | None = _option("The column of the second text, for similarity and nli.")
    label_column: str | None = _option(
        "The column of the label, the score, the tags or the entities; or `a,b,c` for 0/1 columns."
    )
    id_column: str | None = _option("The column that identifies a record in saved predictions.")
    group_column: str | None = _option("A column, such as the patient, whose records stay on one side of the hold-out.")
    label_separator: str | None = _option("What separates the labels in one cell. It makes the task multi-label.")
    negative_label: str | None = _option("The label of unrelated pairs, if it is not false, none or no_relation.")
