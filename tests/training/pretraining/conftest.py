import json
import random
import shutil

import pytest

TOPICS = [
    ["Gout", "heart failure", "the", "patient", "of", "Insulin"],
    ["low", "blood pressure", "asthma", "was", "in", "a"],
    ["renal failure", "croup", "and", "with", "Heparin", "hypotension"],
]


def write_documents(file, count, seed=0):
    """Documents of unequal length, each on one topic."""
    draw = random.Random(seed)
    documents = [
        "\n".join(" ".join(draw.choices(TOPICS[n % 3], k=draw.randint(2, 6))) + "." for _ in range(draw.randint(1, 6)))
        for n in range(count)
    ]
    file.write_text("\n\n".join(documents))
    return file


@pytest.fixture(scope="session")
def text(tmp_path_factory):
    return write_documents(tmp_path_factory.mktemp("text") / "corpus.txt", 120)


@pytest.fixture(scope="session")
def long_text(tmp_path_factory):
    return write_documents(tmp_path_factory.mktemp("text") / "corpus.txt", 7000)


@pytest.fixture(scope="session")
def without_dropout(grafted, tmp_path_factory):
    folder = shutil.copytree(grafted, tmp_path_factory.mktemp("steady") / "model")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(config | {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0})
    )
    return folder
