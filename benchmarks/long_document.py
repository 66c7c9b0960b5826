"""The entity pipeline's time and memory on one document of 0.1 MB and one of 1 MB, with emoji and combining accents."""

import argparse
import resource
import time

from transformers import pipeline

from graftbert.data_scripts import load_task

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a model fine-tuned on bc5cdr")
parser.add_argument("--data")
options = parser.parse_args()

tag = pipeline(model=options.model, trust_remote_code=True)
corpus = " 👩🏽‍⚕️ cafe\u0301 ".join(
    text for split in load_task("bc5cdr", options.data).values() for text in split["text"]
)
for size in (1_000, 100_000, 1_000_000):
    text, start = corpus[:size], time.perf_counter()
    entities = tag(text)
    seconds, memory = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    assert all(text[entity["start"] : entity["end"]] == entity["word"] for entity in entities)
    print(
        f"{size:,} characters: {seconds:.1f} s, peak {memory:.0f} MB, "
        f"{len(entities):,} entities, the last at {entities[-1]['end']:,}"
    )
