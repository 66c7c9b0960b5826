"""`graftbert demo`."""

import io
import logging
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stderr
from pathlib import Path

from graftbert import training
from graftbert.data_scripts.files.output import require_unused
from graftbert.training.core.command_line import Parser

from .demo_corpus import NOTES, ONTOLOGY, SEARCH, SIZES, write_corpus

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
SENTENCE = "Naloxone reverses clonidine-induced hypotension."
NEXT_STEPS = f"""
For your own files, follow docs/tutorial.md. Or try the real thing, with MeSH and BC5CDR (both are downloaded):

  graftbert knowledge build mesh --output_dir kb
  graftbert finetune --model_name_or_path {TINY_BERT} --knowledge kb --task bc5cdr --output_dir out
  echo "{SENTENCE}" | graftbert predict out"""


def main(arguments: Sequence[str]) -> None:
    parser = Parser(prog="graftbert demo", description="Run the whole job on a small synthetic ontology and corpus.")
    parser.add_argument("--model_name_or_path", default=TINY_BERT, help="default: %(default)s, an 18 MB download")
    parser.add_argument("--output_dir", help="keep the data, the knowledge base and the models there")
    parser.add_argument("--files_only", action="store_true", help="write the tutorial's files there, and train nothing")
    options = parser.parse(arguments)
    if options.files_only:
        if not options.output_dir:
            parser.error("--files_only needs --output_dir")
        print(*_write_files(require_unused(options.output_dir)), sep="\n")
        return
    logging.getLogger("graftbert").setLevel(logging.ERROR)  # the demo tells of each step itself
    with tempfile.TemporaryDirectory() as scratch:
        _run(options.model_name_or_path, require_unused(options.output_dir or scratch))
    print(NEXT_STEPS)


def _write_files(folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    copies = [shutil.copyfile(file, folder / file.name) for file in (ONTOLOGY, NOTES, SEARCH)]
    return [*copies, *write_corpus(folder).values()]


def _run(bert: str, folder: Path) -> None:
    from graftbert.modeling import Linker
    from graftbert.training.grafting.checkpoints import load_finetuned
    from graftbert.training.grafting.options import GraftOptions
    from graftbert.training.grafting.plan import plan_graft

    plan_graft(GraftOptions(model_name_or_path=bert, architecture="bert"))  # a wrong model is reported before any work
    _step(1, "Build a knowledge base from a small ontology of drugs and diseases.")
    knowledge = training.build_knowledge([ONTOLOGY], output_dir=folder / "kb", deterministic=True)
    linker = Linker.from_pretrained(knowledge)
    print(f"  It has {len(linker.lexicon)} concepts, each with a vector. It links text to them:")
    for start, end, concept in linker.link(text := "Acetaminophen for low blood pressure"):
        print(f"    {text[start:end]:<20}{linker.lexicon.concept_id(concept):<7}{linker.lexicon.concept_name(concept)}")

    _step(2, f"Graft it onto {bert}.")
    grafted = training.graft(bert, architecture="enhanced-bert", knowledge=knowledge, output_dir=folder / "grafted")
    print("  After each layer, the model now gets the vectors of the concepts in its text.")

    _step(3, f"Teach it to tag {SIZES['train']} sentences, without the graft and with it.")
    print("  The test sentences name only concepts that training never saw.", flush=True)
    files = {f"{split}_file": str(file) for split, file in write_corpus(folder).items()}
    for name, model in (("bert", bert), ("enhanced-bert", grafted)):
        with redirect_stderr(io.StringIO()):  # Trainer's bars and logs
            scores = training.finetune(model, task="ner", **files, num_train_epochs=3, output_dir=folder / name)  # type: ignore[arg-type]
        print(f"    {name:<20}test F1 {scores['test_f1']:.2f}", flush=True)
    print("  The data is synthetic and model-labelled, and built to favour the graph. These scores are no evidence.")

    _step(4, "Load the saved enhanced-bert, and give it raw text.")
    tagger, tokenizer = load_finetuned(folder / "enhanced-bert")
    (prediction,) = tagger.predict(tokenizer, [{"text": SENTENCE}])
    print(f"  {SENTENCE}\n    {'entity':<20}{'type':<10}score  concept")
    for entity in prediction["entities"]:
        concept_id = entity.get("concept", {}).get("id", "")
        print(f"    {entity['word']:<20}{entity['entity_group']:<10}{entity['score']:<7.2f}{concept_id}")


def _step(number: int, title: str) -> None:
    print(f"\n[{number}/4] {title}", flush=True)
