"""`graftbert predict` on BC5CDR's test abstracts, against the stock pipeline on a plain BERT with the same weights.

Both times include loading the model, and neither includes importing the libraries.
"""

import argparse
import tempfile
import time
from pathlib import Path

import transformers

import graftbert.training.tasks  # noqa: F401
from graftbert.cli.main import main
from graftbert.data_scripts import load_task

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a fine-tuned enhanced-bert")
parser.add_argument("--data")
options = parser.parse_args()
texts = list(load_task("bc5cdr", options.data)["test"]["text"])


def seconds_of(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def stock(folder, texts, batch_size):
    tag = transformers.pipeline("token-classification", folder, aggregation_strategy="first", stride=32)
    return tag(texts, batch_size=batch_size)


with tempfile.TemporaryDirectory() as folder:
    settings = transformers.AutoConfig.from_pretrained(options.model).to_dict()
    shape = {
        name: settings[name]
        for name in transformers.BertConfig().to_dict()
        if name in settings and name != "model_type"
    }
    model = transformers.BertForTokenClassification.from_pretrained(
        options.model, config=transformers.BertConfig(**shape)
    )
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(settings["base_model"], model_max_length=512).save_pretrained(folder)
    Path(folder, "test.txt").write_text("\n".join(texts))

    stock(folder, texts[:2], 1)
    best = min((1, 4, 16), key=lambda size: seconds_of(stock, folder, texts[:32], size))
    ours = seconds_of(main, ["predict", options.model, f"{folder}/test.txt", "--output", f"{folder}/found.jsonl"])
    theirs = seconds_of(stock, folder, texts, best)
    assert len(Path(folder, "found.jsonl").read_text().splitlines()) == len(texts)
print(f"ours {ours:.1f} s; stock pipeline {theirs:.1f} s at batch size {best}; {theirs / ours:.2f} times as fast")
