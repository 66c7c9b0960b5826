"""EnhancedCharacterBERT: EnhancedBERT, reading whole words through a Character-CNN in place of word pieces.

El Boukkouri, Ferret, Lavergne, Noji, Zweigenbaum and Tsujii (2020), "CharacterBERT: Reconciling ELMo and BERT for
Word-Level Open-Vocabulary Representations From Characters".
"""

from typing import ClassVar

from torch import Tensor
from transformers.models.bert.modeling_bert import BertEmbeddings

from .configuration_enhanced_character_bert import EnhancedCharacterBertConfig
from .head_language import GraftedForMaskedLM, GraftedForPreTraining
from .head_sequences import GraftedForSequenceClassification
from .head_tokens import GraftedForTokenClassification
from .layer_character_cnn import CharacterCNN
from .modeling_base import required
from .modeling_injected import InjectedBert


class EnhancedCharacterBertModel(InjectedBert):
    """The encoder alone. It reads `character_ids`; `input_ids` only tell the heads where the text is."""

    config: EnhancedCharacterBertConfig
    _auto_class = "AutoModel"

    def _input_layer(self) -> BertEmbeddings:
        embeddings = super()._input_layer()
        embeddings.word_embeddings = CharacterCNN(self.config)
        return embeddings

    def _word_vectors(self, input_ids: Tensor | None, character_ids: Tensor | None) -> Tensor:
        return self.embeddings.word_embeddings(required(character_ids, "character_ids"))


class EnhancedCharacterBertForPreTraining(GraftedForPreTraining):
    """The encoder with heads for masked whole words and for the next sentence."""

    config: EnhancedCharacterBertConfig
    encoder_class = EnhancedCharacterBertModel
    _auto_class = "AutoModelForPreTraining"
    _tied_weights_keys: ClassVar[dict[str, str]] = {}  # a CNN has no table to share with the decoder


class EnhancedCharacterBertForMaskedLM(GraftedForMaskedLM):
    """The encoder with a head for masked whole words."""

    config: EnhancedCharacterBertConfig
    encoder_class = EnhancedCharacterBertModel
    _auto_class = "AutoModelForMaskedLM"
    _tied_weights_keys: ClassVar[dict[str, str]] = {}


class EnhancedCharacterBertForTokenClassification(GraftedForTokenClassification):
    """The encoder with a CRF over words, for entities."""

    config: EnhancedCharacterBertConfig
    encoder_class = EnhancedCharacterBertModel
    _auto_class = "AutoModelForTokenClassification"


class EnhancedCharacterBertForSequenceClassification(GraftedForSequenceClassification):
    """The encoder with a head for classes, relations, similarity or inference."""

    config: EnhancedCharacterBertConfig
    encoder_class = EnhancedCharacterBertModel
    _auto_class = "AutoModelForSequenceClassification"
