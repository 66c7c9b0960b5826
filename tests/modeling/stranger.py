"""Use checkpoints as someone who has only transformers: reads a request on standard input, prints the outputs."""

import json
import sys

# What a plain install of torch and transformers lacks cannot be imported here.
sys.modules.update(dict.fromkeys(["graftbert", "gensim", "seqeval", "evaluate", "defusedxml"]))

import transformers  # noqa: E402

request, outputs, found = json.load(sys.stdin), [], []
for job in request["jobs"]:
    tokenizer, model, encoder = (
        getattr(transformers, name).from_pretrained(job["folder"], trust_remote_code=True)
        for name in ("AutoTokenizer", f"AutoModel{job['head']}", "AutoModel")
    )
    inputs = tokenizer(request["texts"], job["pairs"], padding=True, return_tensors="pt")
    outputs.append([model(**inputs).logits.tolist(), encoder(**inputs).last_hidden_state.tolist()])
for folder in request["taggers"]:
    tag = transformers.pipeline("token-classification", folder, trust_remote_code=True, aggregation_strategy="simple")
    results = tag(request["sentences"], batch_size=2)
    found.append([[[e["entity_group"], e["start"], e["end"]] for e in entities] for entities in results])
print(json.dumps([outputs, found]))
