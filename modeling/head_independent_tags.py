"""What stands in for the CRF when the head is a plain linear layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .head_crf import IGNORED, span_words


class IndependentTags(nn.Module):
    """P(y) = Πₜ softmax(emissions[t])[yₜ]. The methods and their shapes are the `CRF`'s."""

    def forward(self, emissions: Tensor, lengths: Tensor, labels: Tensor) -> Tensor:
        is_word = torch.arange(emissions.size(1), device=lengths.device) < lengths[:, None]
        scores = emissions.float().transpose(1, 2)
        return functional.cross_entropy(scores, labels.where(is_word, IGNORED), reduction="none").sum(1)

    @torch.no_grad()
    def max_marginals(self, emissions: Tensor, lengths: Tensor) -> Tensor:
        return emissions.float() - emissions.amax(-1, keepdim=True)

    @torch.no_grad()
    def span_probabilities(self, emissions: Tensor, lengths: Tensor, spans: Tensor) -> Tensor:
        row, _, last, _, continuing = spans.T
        probabilities = emissions.float().softmax(-1)
        goes_on = probabilities[row, (last + 1).clamp(max=emissions.size(1) - 1), continuing]
        span, word, tag = span_words(spans)
        ends = 1 - goes_on.masked_fill(last + 1 == lengths[row], 0)
        return ends.scatter_reduce(0, span, probabilities[row[span], word, tag], "prod")
