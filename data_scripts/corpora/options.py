"""The options that say how `--corpus` and `predict`'s input are read."""

from dataclasses import dataclass, field

from ..errors import InputError
from ..formats import formats_for
from ..options import option

BOUNDARIES = ("auto", "blank-line", "line", "file")


@dataclass(frozen=True, kw_only=True)
class CorpusOptions:
    document_boundary: str = field(
        default="auto",
        metadata={
            "help": "What ends a document in plain text. auto: a short file in a folder or archive is one document; "
            "in other files a blank line ends one, or every line if none is blank.",
            "choices": BOUNDARIES,
        },
    )
    unwrap_lines: bool = field(
        default=False, metadata={"help": "Join lines that were broken to fit a page, as is always done for MIMIC."}
    )
    abstracts_only: bool = field(default=False, metadata={"help": "Leave out the body of PMC's articles."})
    corpus_column: str | None = field(
        default=None, metadata={"help": "The column or JSON key of the corpus's text, if it has no usual name."}
    )

    def __post_init__(self) -> None:
        if self.document_boundary not in BOUNDARIES:
            choices = ", ".join(BOUNDARIES)
            raise InputError(f"--document_boundary must be one of {choices}, not {self.document_boundary!r}.")


@dataclass(kw_only=True)
class InputOptions:
    format: str | None = option(
        "text is a text a line, note a text a file, and csv any table (default: told from the name and the first line)",
        choices=("text", "note", *(form.name for form in formats_for("text"))),
    )
    text_column: str | None = option("the column or JSON key of the text: a name, or a number from 1")
    text_pair_column: str | None = option("that of the second text, for similarity and nli")
    id_column: str | None = option("that of the id, which is passed through")
