"""Run the page on `Trainer`, and watch which concepts the model is given in training, and which it looks up."""

from collections import Counter

import torch
import transformers


def main(request):
    concepts, names = Counter(), {}

    def count(module, arguments, keywords, output):
        if module.training and type(module).__name__ == "EnhancedBertModel":
            concepts["given"] += int(keywords["concept_ids"].unique().count_nonzero())
        if module.training and type(module).__name__ == "ConceptEmbeddings":
            concepts["looked up"] += int(arguments[0].unique().count_nonzero())

    transformers.set_seed(0)
    with torch.nn.modules.module.register_module_forward_hook(count, with_kwargs=True):
        exec(request["code"], names)
    return {
        "package": type(names["model"]).__module__.partition(".")[0],
        "examples": [{name: list(map(int, ids)) for name, ids in example.items()} for example in names["train"]],
        "dropped": 1 - concepts["looked up"] / concepts["given"],
        "entities": names["tag"](request["text"]),
    }
