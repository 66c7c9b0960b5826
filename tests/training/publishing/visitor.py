"""Use repos as someone who has only transformers: reads a request on standard input, prints what came out."""

import functools
import json
import socket
import sys

sys.modules.update(dict.fromkeys(["graftbert", "gensim", "seqeval", "evaluate", "defusedxml"]))

import huggingface_hub  # noqa: E402
import transformers  # noqa: E402

HEADS = ("", "ForPreTraining", "ForMaskedLM", "ForTokenClassification", "ForSequenceClassification")
request = json.load(sys.stdin)


def load(auto_class, source):
    return getattr(transformers, f"Auto{auto_class}").from_pretrained(source, trust_remote_code=True)


def run(model, tokenizer):
    return model.eval()(**tokenizer(request["texts"], padding=True, return_tensors="pt"))[0].tolist()


@functools.cache
def tokenizer_of(source):
    return load("Tokenizer", source)


def logits(source, head):
    return run(load(f"Model{head}", source), tokenizer_of(source))


def entities(source):
    return transformers.pipeline(model=source, trust_remote_code=True)(request["texts"][0])


def visit(repo, others, folder):
    tokenizer, models = tokenizer_of(repo), {head: load(f"Model{head}", repo) for head in HEADS}
    tagger = models["ForTokenClassification"]
    found = {
        "model_type": load("Config", repo).model_type,
        "classes": [type(model).__name__ for model in models.values()],
        "states": [run(model.base_model, tokenizer) for model in models.values()],
        "logits": {head: logits(other, head) for head, other in others.items()},
        "entities": entities(repo),
    }
    found["logits"]["ForTokenClassification"] = run(tagger, tokenizer)

    examples = [{**(inputs := tokenizer(text)), "labels": [0] * len(inputs["input_ids"])} for text in request["texts"]]
    arguments = transformers.TrainingArguments(
        folder, max_steps=1, learning_rate=0.01, save_strategy="no", use_cpu=True
    )
    collator = transformers.DataCollatorForTokenClassification(tokenizer)
    trainer = transformers.Trainer(tagger, arguments, collator, train_dataset=examples, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()
    return found | {"trained": run(tagger, tokenizer)}


results = {name: visit(repo, others, name) for name, (repo, others) in request["repos"].items()}

tokenizer_of.cache_clear()
huggingface_hub.close_session()
huggingface_hub.constants.HF_HUB_OFFLINE = True
socket.getaddrinfo = lambda *arguments, **options: sys.exit("the network was used")
for name, (repo, _) in request["repos"].items():
    results[name]["reloaded"] = logits(name, "ForTokenClassification")
    results[name]["reloaded_entities"] = entities(name)
    results[name]["cached"] = logits(repo, "ForTokenClassification")
print(json.dumps({"version": transformers.__version__, "results": results}))
