"""The options that say how `--corpus` is read."""

from dataclasses import dataclass, field

from ..errors import InputError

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
