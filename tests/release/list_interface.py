"""Print what a release promises. It was run once, with the first release importable; adapt it for the next.

PYTHONPATH=RELEASE:tests python tests/release/list_interface.py > tests/stored/1/interface.json
"""

import argparse
import json
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import transformers
from interface import constructor_keywords, parameters, parser_of

from graftbert import modeling
from graftbert.cli.main import COMMANDS

PACKAGES = ("modeling", "pipelines", "training", "data_scripts", "data_scripts.ontologies")
METHODS = ("__call__", "forward", "grafted_modules", "link", "predict")
SUBCOMMANDS = {"knowledge": ("build", "link", "plot", "attach")}
# The function that takes a command's options as keywords.
FUNCTIONS = {"graft": "graft", "pretrain": "pretrain", "finetune": "finetune", "evaluate": "evaluate"}
FUNCTIONS |= {"knowledge build": "build_knowledge", "compare": "compare"}
NO_KEYWORDS = {"compare": {"input", "resume_from_checkpoint"}}  # the first is `inputs`, and the second was refused
STOCK = {field.name for field in fields(transformers.TrainingArguments)}
# Values that are checked after parsing, from the release's docs.
GRAFT_VALUES = {
    "architecture": "bert concat-bert enhanced-bert character-bert concat-character-bert enhanced-character-bert "
    "vgcn-bert gcn bilstm-crf static concat-static",
    "fusion": "embedding add concat tokens",
    "graph_layer": "gcn gat",
    "graph_weighting": "ppmi npmi",
    "document_boundary": "auto blank-line line file",
}
VALUES = {
    "graft": GRAFT_VALUES,
    "pretrain": {"preset": "paper paper-phase-1 paper-phase-2"},
    "finetune": {
        "preset": "injection-paper gcn-paper",
        "relation_arguments": "mark mask",
        "task": "i2b2 bc5-disease bc5-chemical bc5cdr chemprot ddi biosses clinical-sts mednli "
        "ner relation classification similarity nli",
    },
    "build_knowledge": {"preset": "paper", "method": "pmi-svd node2vec random", "matching": "normalized exact"},
}


def is_ours(value):
    return getattr(value, "__module__", "").startswith("graftbert.")


def names():
    """Each public name and method, with its parameters if it has any of ours."""
    for package in PACKAGES:
        module = import_module(f"graftbert.{package}")
        for name in module.__all__:
            path, value = f"{module.__name__}:{name}", getattr(module, name)
            yield path, parameters(value) if is_ours(value) and not isinstance(value, type) else []
            for method in METHODS:
                if isinstance(value, type) and is_ours(getattr(value, method, None)):
                    yield f"{path}.{method}", parameters(getattr(value, method))
    for holder, kind, method in (
        ("tokenizer.lexicon", "lexicon.Lexicon", "concept_id"),
        ("model.base_model.concepts", "concept_embeddings.ConceptEmbeddings", "tune"),
    ):
        yield f"{holder}.{method}", parameters(getattr(resolve_name(f"graftbert.modeling.{kind}"), method))
    yield "graftbert.cli.main:main", parameters(import_module("graftbert.cli.main").main)


def settings():
    """What each config and tokenizer takes beyond BERT's."""
    stock = {field.name for field in fields(transformers.BertConfig)}
    for name in modeling.__all__:
        kind = getattr(modeling, name)
        if name.endswith("Config"):
            yield name, sorted({field.name for field in fields(kind)} - stock)
        if name.endswith("Tokenizer"):
            yield name, sorted(constructor_keywords(kind))


def uses(action):
    """Each way to give an option or an argument."""
    sample = {int: "2", float: "0.5"}.get(action.type, "true" if action.const is True else "2")
    sample = "a=b" if action.metavar == "NAME=PATH" else sample
    given = [] if action.nargs == 0 else [[str(choice)] for choice in action.choices or [sample]]
    given += [[]] * (action.nargs == 0 or (action.nargs == "?" and bool(action.option_strings)))
    given += [[sample, sample]] * (action.nargs in ("+", "*"))
    flags = [[flag] for flag in action.option_strings if "-" not in flag[2:]]
    return [" ".join(flag + values) for flag in flags or [[]] for values in given]


def describe(command):
    parser = parser_of(command)
    actions = [action for action in parser._actions if not isinstance(action, argparse._HelpAction)]
    is_stock = {action.dest for action in actions} >= {"adam_beta1", "warmup_steps"}
    changed = {"output_dir", "resume_from_checkpoint"}
    own = [action for action in actions if not is_stock or action.dest not in STOCK - changed]
    needed = [action for action in own if action.required and action.nargs not in ("?", "*")]
    lines = [
        " ".join(use if other is action else uses(other)[0] for other in dict.fromkeys([*needed, action]))
        for action in own
        for use in uses(action)
    ]
    for line in lines:
        parser.parse(line.split())
    keywords = sorted({action.dest for action in own if action.option_strings} - NO_KEYWORDS.get(command, set()))
    return {"lines": list(dict.fromkeys(lines)), "training_arguments": is_stock}, keywords


if __name__ == "__main__":
    commands = [f"{name} {sub}".strip() for name in COMMANDS for sub in SUBCOMMANDS.get(name, [""])]
    described = {command: describe(command) for command in commands}
    training = Path(import_module("graftbert.training").__file__).parent
    programs = [file.stem for file in sorted(training.glob("*.py")) if "__main__" in file.read_text(encoding="utf-8")]
    interface = {
        "names": dict(names()),
        "settings": dict(settings()),
        "commands": {command: own for command, (own, _) in described.items()},
        "keywords": {function: described[command][1] for command, function in FUNCTIONS.items()},
        "values": {function: {name: text.split() for name, text in own.items()} for function, own in VALUES.items()},
        "programs": [f"graftbert.training.{name}" for name in programs],
    }
    entries = (
        f" {json.dumps(part)}: "
        + (
            "{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in own.items()) + "\n }"
            if isinstance(own, dict)
            else json.dumps(own)
        )
        for part, own in interface.items()
    )
    print("{\n" + ",\n".join(entries) + "\n}")
