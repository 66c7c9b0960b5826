"""Does a graft train as steadily as plain BERT? The mean loss of each 20 steps of BC5CDR, at the paper's rate."""

import argparse
import json
import tempfile
from pathlib import Path

from settings import BASE, NO_ADDITIONS

from graftbert.data_scripts import load_task
from graftbert.training import finetune

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model_name_or_path", default=BASE)
parser.add_argument("--architectures", nargs="+", default=["bert", "enhanced-bert"])
parser.add_argument("--knowledge", required=True)
parser.add_argument("--data")
options = parser.parse_args()

corpus = load_task("bc5cdr", options.data)
for architecture in options.architectures:
    with tempfile.TemporaryDirectory() as folder:
        scores = finetune(
            options.model_name_or_path,
            architecture=architecture,
            knowledge=options.knowledge,
            task="ner",
            train_file=corpus["train"],
            validation_file=corpus["validation"].select(range(50)),
            learning_rate=3e-5,
            **NO_ADDITIONS,
            max_steps=200,
            logging_steps=20,
            output_dir=folder,
        )
        history = json.loads(Path(folder, "trainer_state.json").read_text())["log_history"]
    losses = " ".join(f"{entry['loss']:.3f}" for entry in history if "loss" in entry)
    print(f"{architecture}: {losses}; F1 on 50 validation documents {scores['eval_f1']:.3f}", flush=True)
