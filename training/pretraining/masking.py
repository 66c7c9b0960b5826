"""Hide tokens, and only then derive the model's other inputs, so that none of them depends on what is hidden."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from graftbert.modeling.head_crf import IGNORED
from graftbert.modeling.prediction_batches import pad
from graftbert.modeling.text_characters import CLS, MASK, SEP, framed, spell
from graftbert.modeling.tokenization_concepts import concepts_of
from graftbert.modeling.tokenization_documents import DocumentTokenizer

from ..grafting.bert import tokens_of
from .pairs import Pair, Segment

MASKED, REPLACED = 0.8, 0.1  # of the chosen tokens; the rest stay as they are


class Shown(NamedTuple):
    """A segment as the model sees it."""

    ids: np.ndarray
    text: str
    spans: list[tuple[int, int]]  # of each token


class Masker:
    """Turns pairs into a batch. All its randomness is the pairs' own, so a resumed run masks as an unbroken one."""

    def __init__(self, tokenizer: DocumentTokenizer, probability: float, *, whole_words: bool) -> None:
        self.tokenizer, self.probability, self.whole_words = tokenizer, probability, whole_words
        self.tokens = tokens_of(tokenizer)
        self.continues = np.array([token.startswith("##") for token in self.tokens])
        self.is_predictable = ~np.isin(np.arange(len(self.tokens)), tokenizer.all_special_ids)
        self.substitutes = np.flatnonzero(self.is_predictable & [token[:7] != "[unused" for token in self.tokens])
        self.cls, self.sep, self.mask = tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.mask_token_id

    def __call__(self, pairs: Sequence[Pair]) -> dict[str, torch.Tensor]:
        names = self.tokenizer.model_input_names
        examples: list[dict[str, np.ndarray | Sequence[object]]] = []
        shown = []
        for segments, _, random in pairs:
            first, second = (passage.ids[start:stop] for passage, start, stop in segments)
            original = np.r_[self.cls, first, self.sep, second, self.sep]
            chosen, hidden, ids = self._corrupt(original, random)
            in_second = np.arange(len(ids)) > len(first) + 1
            labels = np.where(chosen, original, IGNORED)
            examples.append(
                {"input_ids": ids, "token_type_ids": in_second, "attention_mask": np.ones_like(ids), "labels": labels}
            )
            if "concept_ids" in names or "character_ids" in names:
                sides = slice(1, len(first) + 1), slice(len(first) + 2, -1)
                shown += [
                    self._show(segment, ids[side], hidden[side]) for segment, side in zip(segments, sides, strict=True)
                ]

        if "concept_ids" in names:
            mentions = self.tokenizer.link_unwrapped([segment.text for segment in shown])
            concepts = [concepts_of(np.array(segment.spans), own) for segment, own in zip(shown, mentions, strict=True)]
            for example, a, b in zip(examples, concepts[::2], concepts[1::2], strict=True):
                example["concept_ids"] = [0, *a, 0, *b, 0]
        if "character_ids" in names:
            spellings = list(map(self._spell, shown))
            for example, one, other in zip(examples, spellings[::2], spellings[1::2], strict=True):
                example["character_ids"] = [framed(CLS), *one, framed(SEP), *other, framed(SEP)]
        batch = pad(examples, self.tokenizer.pad_token_id)
        return {**batch, "next_sentence_label": torch.tensor([pair.label for pair in pairs])}

    def _corrupt(self, ids: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Which tokens are to be predicted, which of those are hidden, and the ids that the model gets."""
        eligible = self.is_predictable[ids]
        joins = self.continues[ids] & np.r_[False, eligible[:-1]] & self.whole_words
        unit = (~joins).cumsum() - 1
        sizes = np.bincount(unit, eligible)
        order = random.permutation(np.flatnonzero(sizes))
        budget = max(1, round(self.probability * (len(ids) - 3)))
        # The unit that crosses the budget is taken if that comes closer to it.
        chosen = np.isin(unit, order[: max(1, np.count_nonzero(sizes[order].cumsum() - sizes[order] / 2 < budget))])
        fate = random.random(len(sizes))[unit]
        hidden = chosen & (fate < MASKED + REPLACED)
        stand_ins = np.where(fate < MASKED, self.mask, random.choice(self.substitutes, len(ids)))
        return chosen, hidden, np.where(hidden, stand_ins, ids)

    def _show(self, segment: Segment, ids: np.ndarray, hidden: np.ndarray) -> Shown:
        """The text with its hidden tokens rewritten. Even the spaces around those follow from visible tokens alone."""
        passage, first, stop = segment
        starts, ends = passage.starts[first:stop].tolist(), passage.ends[first:stop].tolist()
        text, spans, follows_hidden = "", [], True
        for token, (index, is_hidden) in enumerate(zip(ids.tolist(), hidden.tolist(), strict=True)):
            if is_hidden or follows_hidden:
                text += "" if self.continues[index] else " "
            else:
                text += passage.text[ends[token - 1] : starts[token]]
            word = self.tokens[index].removeprefix("##") if is_hidden else passage.text[starts[token] : ends[token]]
            spans.append((len(text), len(text) + len(word)))
            text += word
            follows_hidden = is_hidden
        return Shown(ids, text, spans)

    def _spell(self, segment: Shown) -> list[tuple[int, ...]]:
        normalise, unknown = self.tokenizer.backend_tokenizer.normalizer.normalize_str, self.tokenizer.unk_token_id
        return [
            framed(MASK)
            if index == self.mask
            else spell(normalise(segment.text[start:end]).strip() if index == unknown else self.tokens[index])
            for index, (start, end) in zip(segment.ids.tolist(), segment.spans, strict=True)
        ]
