"""A batched linear-chain CRF (Lafferty et al. 2001) over IOB2 tags."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

IGNORED = -100
FORBIDDEN = float("-inf")


class CRF(nn.Module):
    """score(y) = start[y₁] + Σₜ emissions[t, yₜ] + Σₜ transitions[yₜ, yₜ₊₁] + end[yₙ], and P(y) ∝ exp score(y).

    A path on which `I-X` follows anything but `B-X` or `I-X` has probability 0.
    Throughout, `emissions` is [batch, words, tags], padded on the right, and `lengths` is [batch].
    """

    def __init__(self, tags: Sequence[str]) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(len(tags)))
        self.end = nn.Parameter(torch.zeros(len(tags)))
        self.transitions = nn.Parameter(torch.zeros(len(tags), len(tags)))
        # Plain lists, since `from_pretrained` would leave a buffer that is not saved uninitialised.
        self._needs_opening = [tag.startswith("I-") and f"B-{tag[2:]}" in tags for tag in tags]
        self._forbidden = [
            [
                needs and before not in (tag, f"B-{tag[2:]}")
                for tag, needs in zip(tags, self._needs_opening, strict=True)
            ]
            for before in tags
        ]

    def forward(self, emissions: Tensor, lengths: Tensor, labels: Tensor) -> Tensor:
        """−log P(labels), [batch]. `labels` is [batch, words]; a word labelled -100 may take any tag."""
        tags = torch.arange(emissions.size(-1), device=labels.device)
        contradicts = (labels[..., None] != IGNORED) & (labels[..., None] != tags)
        ruled_out = torch.cat([torch.zeros_like(contradicts), contradicts])
        everything, gold = self._log_partition(emissions.float().repeat(2, 1, 1), lengths.repeat(2), ruled_out).chunk(2)
        if (everything.isfinite() & ~gold.isfinite()).any():
            raise ValueError("The labels are not valid IOB2: every I-X must follow a B-X or an I-X.")
        return everything - gold

    @torch.no_grad()
    def max_marginals(self, emissions: Tensor, lengths: Tensor) -> Tensor:
        """The score of the best path through each tag, less that of the best path of all: [batch, words, tags].

        Its argmax is the Viterbi path.
        """
        before, after, _ = self._messages(emissions.float(), lengths, torch.amax)
        scores = before + emissions + after
        return scores - scores.amax(-1, keepdim=True)

    @torch.no_grad()
    def span_probabilities(self, emissions: Tensor, lengths: Tensor, spans: Tensor) -> Tensor:
        """The probability that each span is exactly one entity, [spans].

        A row of `spans` is (sequence, first word, last word, opening tag, continuing tag). The posterior is a Markov
        chain, so this is P(opens) · Π P(continues | the tag before) · (1 − P(continues past the last word)).
        """
        before, after, _ = self._messages(emissions.float(), lengths, torch.logsumexp)
        _, transitions = self._constrained()
        row, first, last, opening, continuing = spans.T
        probabilities = (before + emissions + after)[row, first].softmax(-1).gather(1, opening[:, None])[:, 0]

        span, word, tag = span_words(spans)
        onward = (emissions + after)[row[span], (word + 1).clamp(max=emissions.size(1) - 1)]
        continues = (transitions[tag] + onward).softmax(-1).gather(1, continuing[span, None])[:, 0]
        continues = continues.masked_fill(word + 1 == lengths[row[span]], 0)
        return probabilities.scatter_reduce(0, span, torch.where(word == last[span], 1 - continues, continues), "prod")

    def _log_partition(self, emissions: Tensor, lengths: Tensor, ruled_out: Tensor) -> Tensor:
        """log Σ exp score(y) over the paths that avoid `ruled_out`, [batch].

        Its gradient is that of the expected score, so autograd need not record the loop over words.
        """
        with torch.no_grad():
            is_word = (torch.arange(emissions.size(1), device=lengths.device) < lengths[:, None])[..., None]
            last = torch.arange(len(lengths), device=lengths.device), (lengths - 1).clamp(min=0)
            allowed = emissions.masked_fill(ruled_out, FORBIDDEN)
            before, after, scale = self._messages(allowed, lengths, torch.logsumexp)
            value = scale[last] + (before + allowed + after)[last].logsumexp(-1)
            tags = (before + allowed + after).softmax(-1).where(is_word, 0)
            pairs = (before + allowed)[:, :-1, :, None] + self._constrained()[1] + (allowed + after)[:, 1:, None, :]
            pairs = pairs.flatten(2).softmax(-1).where(is_word[:, 1:], 0).sum(1)
        expected = (tags * emissions).sum((1, 2)) + (pairs * self.transitions.flatten()).sum(1)
        expected = expected + (tags[:, 0] * self.start + tags[last] * self.end).sum(1)
        return value.where(lengths > 0, 0) + (expected - expected.detach())

    def _messages(self, emissions: Tensor, lengths: Tensor, reduce: Callable[..., Tensor]) -> tuple[Tensor, ...]:
        """Forward-backward. For each word and tag, `reduce` over the scores of all that comes before it, and after it.

        Both are [batch, words, tags], shifted at each word so that long texts keep their precision. The third
        result, [batch, words], is the total taken off `before`.
        """
        batch, words, _ = emissions.shape
        start, transitions = self._constrained()
        mirror = (lengths[:, None] - 1 - torch.arange(words, device=lengths.device)).clamp(min=0)
        mirror = mirror[..., None].expand_as(emissions)

        # One loop serves both directions: the second half of the batch is the first half read backwards.
        steps = torch.cat([transitions.expand(batch, -1, -1), transitions.T.expand(batch, -1, -1)])
        messages = [torch.cat([start.expand(batch, -1), self.end.float().expand(batch, -1)])]
        shifts = [emissions.new_zeros(2 * batch, 1)]
        for emission in torch.cat([emissions, emissions.gather(1, mirror)])[:, :-1].unbind(1):
            message = reduce((messages[-1] + emission)[:, :, None] + steps, 1)
            shifts.append(message.amax(1, keepdim=True))
            messages.append(message - shifts[-1])
        before, after = torch.stack(messages, 1).chunk(2)
        return before, after.gather(1, mirror), torch.cat(shifts, 1)[:batch].cumsum(1)

    def _constrained(self) -> tuple[Tensor, Tensor]:
        device = self.start.device
        return (
            self.start.float().masked_fill(torch.tensor(self._needs_opening, device=device), FORBIDDEN),
            self.transitions.float().masked_fill(torch.tensor(self._forbidden, device=device), FORBIDDEN),
        )


def span_words(spans: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each word of each span: the span's index, the word's, and its tag."""
    _, first, last, opening, continuing = spans.T
    sizes = last - first + 1
    span = torch.repeat_interleave(sizes)
    word = first[span] + torch.arange(len(span), device=span.device) - (sizes.cumsum(0) - sizes)[span]
    return span, word, torch.where(word == first[span], opening[span], continuing[span])


def continuation(tag: str, tags: list[str]) -> int:
    """The index of the tag that goes on from `tag`: `I-X` for `B-X`, and otherwise itself."""
    inside = f"I-{tag[2:]}"
    return tags.index(inside if tag.startswith("B-") and inside in tags else tag)
