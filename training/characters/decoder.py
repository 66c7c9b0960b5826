"""The last layer of a CharacterBERT's head for masked words, which has a row for each word of its vocabulary."""

from collections.abc import Mapping
from typing import Any

import torch

WEIGHT, BIAS = "cls.predictions.decoder.weight", "cls.predictions.decoder.bias"
SHARED_BIAS = "cls.predictions.bias"


def decoder_for(
    tokenizer: Any, rows: Mapping[str, int], weights: Mapping[str, torch.Tensor]
) -> dict[str, torch.Tensor]:
    """Another vocabulary's decoder, in this one's order. A word that it lacks gets the mean row and the lowest bias."""
    weight, bias = weights[WEIGHT], weights[SHARED_BIAS if SHARED_BIAS in weights else BIAS]
    order = [rows.get(word, -1) for word in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))]
    bias = torch.cat([bias, bias.min()[None]])[order]
    return {WEIGHT: torch.cat([weight, weight.mean(0, keepdim=True)])[order], BIAS: bias, SHARED_BIAS: bias}
