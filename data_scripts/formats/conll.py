"""CoNLL: a word a line with its tag last, a blank line after each sentence, and perhaps `-DOCSTART-` lines."""

from collections import Counter
from collections.abc import Iterator

from ..errors import InputError, StrPath
from ..records.standoff import Document
from ..records.tags import TAG, Sentence, Word, tagged_documents
from .base import Source

DOCUMENT_START = "-DOCSTART-"
HEADER_WORDS = ("tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags")

Line = tuple[int, list[str]]


def read(source: Source) -> Iterator[Document]:
    """The file's own documents if it marks them, and otherwise a document for each sentence. Columns count from 1."""
    path, blocks = source.file, _blocks(source)
    lines = [line for block in blocks for line in block]
    if not lines:
        return
    width = Counter(len(cells) for _, cells in lines).most_common(1)[0][0]
    numbered = width > 2 and all(cells[0] == str(n) for block in blocks for n, (_, cells) in enumerate(block, 1))
    word_at = _index(source.options.text_column, int(numbered), width, path)
    tag_at = _index(source.options.label_column, -1, width, path)
    sentences = [[_word(line, width, word_at, tag_at, path) for line in block] for block in blocks]
    if len(lines) > 5 and all(len(block) <= 1 for block in blocks):
        problem = "every word is followed by a blank line, so sentences cannot be told apart. Remove the extra lines."
        raise InputError.at(path, lines[0][0] + 1, problem)

    has_documents = not all(sentences)
    documents: list[list[Sentence]] = [[]]
    for sentence in sentences:
        if not (sentence and has_documents):
            documents.append([])
        if sentence:
            documents[-1].append(sentence)
    yield from tagged_documents([document for document in documents if document], path, source.notes)


def _blocks(source: Source) -> list[list[Line]]:
    """The lines of each sentence. An empty block stands for the start of a document."""
    blocks: list[list[Line]] = []
    current: list[Line] = []
    for number, line in source.lines():
        cells = [cell.strip() for cell in line.rstrip().split("\t")] if "\t" in line.rstrip() else line.split()
        if not cells or cells[0].startswith(DOCUMENT_START):
            blocks += ([current] if current else []) + ([[]] if cells else [])
            current = []
        elif not current and line.startswith("#") and cells[-1] != "O" and not _is_word(cells):
            source.notes["comment lines skipped"] += 1
        elif blocks or current or cells[-1].lower() not in HEADER_WORDS:
            current.append((number, cells))
    return blocks + ([current] if current else [])


def _is_word(cells: list[str]) -> bool:
    """`#flu B-Disease` is a hashtag, but `# text = I` is a comment."""
    return TAG.fullmatch(cells[-1]) is not None and "=" not in cells


def _index(column: str | None, default: int, width: int, path: StrPath) -> int:
    if column is None:
        return default
    if not column.isdecimal() or not 1 <= int(column) <= width:
        raise InputError.at(path, None, f"has no column {column!r}. A CoNLL file's go by number, here 1 to {width}.")
    return int(column) - 1


def _word(line: Line, width: int, word_at: int, tag_at: int, path: StrPath) -> Word:
    number, cells = line
    if len(cells) == 1 and cells[0] == "O":  # the word was a space
        return Word("", "O", number)
    if len(cells) != width or width < 2:
        wanted = "a word and its tag" if width <= 2 else f"{width} columns, as on the other lines"
        raise InputError.at(path, number, f"expected {wanted}, but found {' '.join(cells)[:60]!r}.")
    return Word(cells[word_at], cells[tag_at], number)
