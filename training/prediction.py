"""Run a fine-tuned model over a stream of records."""

from collections.abc import Iterable, Iterator, Sequence

from tqdm.auto import tqdm

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.records import Record

from .tasks import Task

# Enough text to sort into batches of like length, and little enough to keep memory flat.
CHUNK_CHARACTERS = 200_000
CHUNK_RECORDS = 2_000


def predict_stream(
    task: Task, records: Iterable[Record], batch_size: int, *, one_by_one: bool = False
) -> Iterator[tuple[Record, Record]]:
    """Each record with its prediction, in the order given."""
    for chunk in _chunks(records, 1 if one_by_one else CHUNK_RECORDS):
        yield from zip(chunk, task.predict(chunk, batch_size), strict=True)


def predict_all(task: Task, records: Sequence[Record], batch_size: int, *, progress: bool = True) -> list[Record]:
    stream = predict_stream(task, records, batch_size)
    bar = tqdm(stream, "Predicting", len(records), unit="record", delay=2, leave=False, disable=not progress)
    return [prediction for _, prediction in bar]


def output_record(record: Record, prediction: Record) -> Record:
    """What the model was given, and what it predicts. Relations index the given entities, so those are kept."""
    given = ("id", "text", "text_pair", "entities") if "relations" in prediction else ("id", "text", "text_pair")
    return {**{name: record[name] for name in given if name in record}, **prediction}


def _chunks(records: Iterable[Record], most: int) -> Iterator[list[Record]]:
    chunk, size = [], 0
    try:
        for record in records:
            chunk.append(record)
            size += len(record["text"])
            if size >= CHUNK_CHARACTERS or len(chunk) >= most:
                yield chunk
                chunk, size = [], 0
    except InputError:
        if chunk:  # all that came before a bad line still gets its answer
            yield chunk
        raise
    if chunk:
        yield chunk
