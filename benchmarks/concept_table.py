"""A training step of the tiny EnhancedBERT with 400,000 trainable concepts of 512 columns, against one with 1,000."""

import torch
from timing import in_turn, training_step

from graftbert.modeling import EnhancedBertConfig, EnhancedBertForTokenClassification

SHAPE = {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 512}


def step_with(concepts, in_training_set):
    torch.manual_seed(0)
    blocks, tags = [{"rows": concepts + 1, "dim": 512}], dict(enumerate(["O", "B-X", "I-X"]))
    config = EnhancedBertConfig(
        **SHAPE, injection="layers", num_concepts=concepts, concept_blocks=blocks, id2label=tags
    )
    model = EnhancedBertForTokenClassification(config)
    model.bert.concepts.blocks[0].rows.copy_(torch.arange(concepts + 1))
    model.bert.concepts.blocks[0].vectors.normal_()
    seen = 1 + torch.randperm(concepts)[:in_training_set]
    model.bert.concepts.tune(seen)
    ids = torch.randint(1000, 30_000, (8, 128))
    concept_ids = seen[torch.randint(in_training_set, ids.shape)] * (torch.rand(ids.shape) < 0.25)
    return training_step(model, lambda model: model(ids, concept_ids=concept_ids, labels=torch.zeros_like(ids)).loss)


steps = {shape: step_with(*shape) for shape in ((1_000, 1_000), (400_000, 1_000), (400_000, 10_000))}
seconds = in_turn(steps, rounds=30)
for (concepts, seen), step in steps.items():
    state = sum(value.nbytes for own in step.optimizer.state.values() for value in own.values())
    own = seconds[concepts, seen]
    print(
        f"{concepts:,} concepts, {seen:,} in the training set: {1000 * own:.1f} ms, "
        f"{own / seconds[1_000, 1_000]:.2f} times the first; optimiser state {state / 1e6:.0f} MB"
    )
