"""`graftbert demo`."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from graftbert import training
from graftbert.data_scripts.files.output import require_unused
from graftbert.training.core.command_line import Parser

from .demo_corpus import ONTOLOGY, write_corpus

logger = logging.getLogger(__name__)

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
SENTENCE = "Naloxone reverses clonidine-induced hypotension."
NEXT_STEPS = f"""
Now the real thing, with MeSH and BC5CDR (both are downloaded):

  graftbert knowledge build mesh --output_dir kb
  graftbert finetune --model_name_or_path {TINY_BERT} --knowledge kb --task bc5cdr --output_dir out
  echo "{SENTENCE}" | graftbert predict out"""


def main(arguments: Sequence[str]) -> None:
    parser = Parser(prog="graftbert demo", description="Run the whole job on a small synthetic ontology and corpus.")
    parser.add_argument("--model_name_or_path", default=TINY_BERT, help="default: %(default)s, an 18 MB download")
    parser.add_argument("--output_dir", help="keep the data, the knowledge base and the models there")
    options = parser.parse(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        _run(options.model_name_or_path, require_unused(options.output_dir or scratch))
    print(NEXT_STEPS)


def _run(bert: str, folder: Path) -> None:
    from graftbert.training.grafting.checkpoints import load_finetuned
    from graftbert.training.grafting.options import GraftOptions
    from graftbert.training.grafting.plan import plan_graft

    plan_graft(GraftOptions(model_name_or_path=bert, architecture="bert"))  # a wrong model is reported before any work
    logger.info("\n[1/4] Building a knowledge base from a small ontology")
    knowledge = training.build_knowledge([ONTOLOGY], output_dir=folder / "kb", deterministic=True)
    logger.info("\n[2/4] Grafting it onto %s", bert)
    grafted = training.graft(bert, architecture="enhanced-bert", knowledge=knowledge, output_dir=folder / "grafted")

    files = {f"{split}_file": str(file) for split, file in write_corpus(folder).items()}
    scores = {}
    for name, start in (("bert", bert), ("enhanced-bert", grafted)):
        logger.info("\n[3/4] Fine-tuning %s", name)
        results = training.finetune(start, task="ner", **files, num_train_epochs=3, output_dir=folder / name)  # type: ignore[arg-type]
        scores[name] = results["test_f1"]

    logger.info("\n[4/4] Reloading enhanced-bert, and predicting\n")
    model, tokenizer = load_finetuned(folder / "enhanced-bert")
    (prediction,) = model.predict(tokenizer, [{"text": SENTENCE}])
    print(SENTENCE)
    for entity in prediction["entities"]:
        concept = entity.get("concept", {}).get("id", "")
        print(f"  {entity['word']:<14}{entity['entity_group']:<10}{entity['score']:.2f}  {concept}")
    print("\nTest F1: " + ", ".join(f"{name} {score:.2f}" for name, score in scores.items()))
    print("The data is synthetic and model-labelled, and built to favour the graph. These scores are no evidence.")
