"""VGCN-BERT: BERT with a graph network over the vocabulary of the user's own corpus.

Bouhandi, Morin and Hamon (2022), "Graph Neural Networks for Adapting Off-the-shelf General Domain Language Models to
Low-Resource Specialised Domains", after Lu, Du and Nie (2020).
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.utils.output_capturing import capture_outputs

from .configuration_vgcn_bert import VGCNBertConfig
from .graph_network import GraphNetwork, GraphTokens, initialise
from .graph_sharding import whole
from .graph_vocabulary import VocabularyGraph
from .head_language import GraftedForMaskedLM, GraftedForPreTraining
from .head_sequences import GraftedForSequenceClassification
from .head_tokens import GraftedForTokenClassification
from .modeling_base import EncoderOutput, masked_mean, required
from .modeling_injected import InjectedBert


class _WithGraph:
    config: VGCNBertConfig

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)  # type: ignore[misc]
        initialise(module)


class VGCNBertModel(_WithGraph, InjectedBert):
    """With e a token's embedding, g its node vector and P a projection that starts at 0, the fusions are

    embedding  BERT(e + gP)
    add        BERT(e) + gP, where `[CLS]` takes the mean of the text's g
    concat     BERT(e), and the head reads ReLU([BERT(e); g])
    tokens     BERT([e, G]), with G sixteen more tokens that sum up the text's part of the graph
    """

    config: VGCNBertConfig
    _auto_class = "AutoModel"

    def _graft(self) -> None:
        config = self.config
        self.graph = VocabularyGraph(config.vocab_size, config.vocabulary_graph)
        self.gcn = GraphNetwork(config, config.graph_size, projected=config.fusion in ("embedding", "add"))
        if config.fusion == "tokens":
            self.graph_tokens = GraphTokens(config.graph_size, config.num_graph_tokens)

    @capture_outputs
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        concept_ids: Tensor | None = None,
        character_ids: Tensor | None = None,
        output_hidden_states: bool | None = None,
        word_starts: Tensor | None = None,
        **kwargs: Any,
    ) -> EncoderOutput:
        """Ids and mask are [batch, tokens]. The last two kinds of id belong to other families, and are not read."""
        input_ids = required(input_ids, "input_ids")
        fusion, is_text = self.config.fusion, self.text_mask(input_ids, attention_mask)
        starts = self.word_starts(input_ids, is_text) | ~is_text
        # The lookup comes first: that is when FSDP gathers a table that the decoder shares.
        words = self._word_vectors(input_ids, None) if inputs_embeds is None else inputs_embeds
        vectors = self.gcn(self.graph, whole(self.embeddings.word_embeddings.weight, words), input_ids, starts)
        inputs = words + vectors if fusion == "embedding" else words
        hidden = self.embeddings(inputs_embeds=inputs, token_type_ids=token_type_ids, position_ids=position_ids)

        if fusion == "tokens":  # they have no position, so it does not matter that they follow the padding
            extra = self.graph_tokens(words, self.embeddings.dropout(vectors) * is_text[..., None])
            hidden = torch.cat([hidden, self.embeddings.LayerNorm(extra)], dim=1)
            if attention_mask is not None:
                attention_mask = functional.pad(attention_mask, (0, extra.size(1)), value=1)
        states = [
            s[:, : words.size(1)] for s in self._layers(hidden, attention_mask, None, output_hidden_states, kwargs)
        ]
        if fusion == "add":
            states[-1] = states[-1] + vectors.where(is_text[..., None], masked_mean(vectors, is_text)[:, None])
        return self._output(states, vectors if fusion == "concat" else None)

    def side_by_side(self, states: Tensor, side: Tensor) -> Tensor:
        return super().side_by_side(states, side).relu()


class VGCNBertForPreTraining(_WithGraph, GraftedForPreTraining):
    """The encoder with heads for masked words and for the next sentence."""

    config: VGCNBertConfig
    encoder_class = VGCNBertModel
    _auto_class = "AutoModelForPreTraining"


class VGCNBertForMaskedLM(_WithGraph, GraftedForMaskedLM):
    """The encoder with a head for masked words."""

    config: VGCNBertConfig
    encoder_class = VGCNBertModel
    _auto_class = "AutoModelForMaskedLM"


class VGCNBertForTokenClassification(_WithGraph, GraftedForTokenClassification):
    """The encoder with a head over words, for entities."""

    config: VGCNBertConfig
    encoder_class = VGCNBertModel
    _auto_class = "AutoModelForTokenClassification"


class VGCNBertForSequenceClassification(_WithGraph, GraftedForSequenceClassification):
    """The encoder with a head for classes, relations, similarity or inference."""

    config: VGCNBertConfig
    encoder_class = VGCNBertModel
    _auto_class = "AutoModelForSequenceClassification"
