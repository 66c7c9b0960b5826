"""Open stored checkpoints with `trust_remote_code=True`, and return what they give."""

import json
from pathlib import Path

import transformers


def main(folder):
    predictions, expected = (json.loads(Path(folder, f"{n}.json").read_bytes()) for n in ("predictions", "expected"))
    found = {"predict": {}, "fill-mask": {}, "emissions": {}, "packages": {}}

    def pipeline(name, task=None):
        opened = transformers.pipeline(task, f"{folder}/{name}", trust_remote_code=True, device="cpu")
        found["packages"][name] = [type(own).__module__.partition(".")[0] for own in (opened.model, opened.tokenizer)]
        return opened

    for name, case in predictions["predict"].items():
        found["predict"][name] = pipeline(name)(case["inputs"])
    for name, case in predictions["fill-mask"].items():
        guesses = pipeline(name, "fill-mask")(case["input"])
        found["fill-mask"][name] = [{key: guess[key] for key in ("token_str", "score")} for guess in guesses]
    for name in expected["emissions"]:
        stock = pipeline(name, "token-classification")
        emissions = stock.model(**stock.tokenizer(expected["text"], return_tensors="pt")).emissions
        found["emissions"][name] = emissions[0, :, 1].tolist()
    return found
