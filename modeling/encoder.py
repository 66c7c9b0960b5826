"""BERT's own layers, with knowledge injected between them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.masking_utils import create_bidirectional_mask
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.models.bert.modeling_bert import (
    BertEmbeddings,
    BertEncoder,
    BertPooler,
    BertPreTrainedModel,
    BertSelfAttention,
)
from transformers.utils.output_capturing import capture_outputs

from .concept_embeddings import ConceptEmbeddings, VectorBlock
from .configuration_enhanced_bert import EnhancedBertConfig
from .crf import CRF
from .injection import KnowledgeInjection


@dataclass
class EncoderOutput(BaseModelOutputWithPooling):
    """`knowledge` [batch, tokens, knowledge] is there when the head is to concatenate it (`injection="output"`)."""

    knowledge: Tensor | None = None


class GraftedPreTrainedModel(BertPreTrainedModel):
    config: EnhancedBertConfig
    _no_split_modules: ClassVar[list[str]] = ["BertEmbeddings", "BertLayer"]
    # Hidden states are gathered by hand: the automatic capture would take them before injection.
    _can_record_outputs: ClassVar[dict[str, Any]] = {"attentions": BertSelfAttention}

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, KnowledgeInjection | VectorBlock | CRF):
            for tensor in (*module.parameters(), *module.buffers()):
                initialization.zeros_(tensor)


class GraftedEncoder(GraftedPreTrainedModel):
    """h₀ = inject₀(embeddings, k) and hᵢ = injectᵢ(layerᵢ(hᵢ₋₁), k), with k the vector of each token's concept.

    The attribute names are BERT's, so that any BERT checkpoint loads into it.
    """

    continuation_ids: Tensor

    def __init__(self, config: EnhancedBertConfig, add_pooling_layer: bool = True) -> None:
        super().__init__(config)
        self.embeddings = BertEmbeddings(config)
        self.encoder = BertEncoder(config)
        self.pooler = BertPooler(config) if add_pooling_layer else None
        has_graph = config.injection != "none"
        self.concepts = ConceptEmbeddings(config.num_concepts, config.concept_blocks) if has_graph else None
        self.injections = nn.ModuleList(
            KnowledgeInjection(config.hidden_size, config.knowledge_size)
            for _ in range(config.num_hidden_layers + 1 if config.injection == "layers" else 0)
        )
        self.register_buffer("continuation_ids", torch.zeros(config.num_continuation_pieces, dtype=torch.long))
        self.post_init()

    def get_input_embeddings(self) -> nn.Module:
        return self.embeddings.word_embeddings

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.embeddings.word_embeddings = value

    @capture_outputs
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        concept_ids: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> EncoderOutput:
        """All ids and the mask are [batch, tokens]. `inputs_embeds`, if given, replaces the embeddings of the ids."""
        knowledge = self._knowledge(concept_ids)
        hidden = self.embeddings(
            input_ids=input_ids, token_type_ids=token_type_ids, position_ids=position_ids, inputs_embeds=inputs_embeds
        )
        mask = create_bidirectional_mask(config=self.config, inputs_embeds=hidden, attention_mask=attention_mask)
        keep_states = self.config.output_hidden_states if output_hidden_states is None else output_hidden_states
        states = []
        for depth in range(self.config.num_hidden_layers + 1):
            if depth:
                hidden = self.encoder.layer[depth - 1](hidden, mask, **kwargs)
            if self.injections:
                hidden = self.injections[depth](hidden, knowledge)
            if keep_states:
                states.append(hidden)
        return EncoderOutput(
            last_hidden_state=hidden,
            pooler_output=None if self.pooler is None else self.pooler(hidden),
            hidden_states=tuple(states) or None,
            knowledge=knowledge if self.config.injection == "output" else None,
        )

    def _knowledge(self, concept_ids: Tensor | None) -> Tensor | None:
        if self.concepts is None:
            return None
        if concept_ids is None:
            raise ValueError(
                "This model needs `concept_ids`. Use the checkpoint's own tokenizer, loaded with "
                "`trust_remote_code=True`, and pass on all that it returns: `model(**tokenizer(text, ...))`."
            )
        return self.concepts(concept_ids)

    def _text_mask(self, input_ids: Tensor | None, attention_mask: Tensor | None) -> Tensor:
        """True for the tokens of the text itself, false for padding, `[CLS]` and `[SEP]`: [batch, tokens]."""
        if input_ids is None:
            raise ValueError("This head tells words apart by `input_ids`. Pass them too, beside `inputs_embeds`.")
        is_text = ~torch.isin(input_ids, input_ids.new_tensor(self.config.non_word_ids))
        return is_text if attention_mask is None else is_text & attention_mask.bool()

    def _word_starts(self, input_ids: Tensor, is_text: Tensor) -> Tensor:
        """True for each word's first piece, and for a piece that a window has cut off from it: [batch, tokens]."""
        follows_text = nn.functional.pad(is_text[:, :-1], (1, 0))
        return is_text & ~(torch.isin(input_ids, self.continuation_ids) & follows_text)
