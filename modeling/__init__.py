"""Configs, models and tokenizers. Importing this package registers them with transformers' Auto classes.

Its files ship inside every checkpoint. So the folder is flat, siblings are imported as `from .file import name`, and
nothing is needed beyond torch, transformers and what those install.
"""

from typing import Any

import transformers

from .configuration_enhanced_bert import EnhancedBertConfig
from .configuration_enhanced_character_bert import EnhancedCharacterBertConfig
from .configuration_static_embedding import StaticEmbeddingConfig
from .configuration_vgcn_bert import VGCNBertConfig
from .configuration_vocabulary_gcn import VocabularyGCNConfig
from .modeling_enhanced_bert import (
    EnhancedBertForMaskedLM,
    EnhancedBertForPreTraining,
    EnhancedBertForSequenceClassification,
    EnhancedBertForTokenClassification,
    EnhancedBertModel,
)
from .modeling_enhanced_character_bert import (
    EnhancedCharacterBertForMaskedLM,
    EnhancedCharacterBertForPreTraining,
    EnhancedCharacterBertForSequenceClassification,
    EnhancedCharacterBertForTokenClassification,
    EnhancedCharacterBertModel,
)
from .modeling_static_embedding import (
    StaticEmbeddingForSequenceClassification,
    StaticEmbeddingForTokenClassification,
    StaticEmbeddingModel,
)
from .modeling_vgcn_bert import (
    VGCNBertForMaskedLM,
    VGCNBertForPreTraining,
    VGCNBertForSequenceClassification,
    VGCNBertForTokenClassification,
    VGCNBertModel,
)
from .modeling_vocabulary_gcn import (
    VocabularyGCNForSequenceClassification,
    VocabularyGCNForTokenClassification,
    VocabularyGCNModel,
)
from .tokenization_enhanced_bert import EnhancedBertTokenizer
from .tokenization_enhanced_character_bert import EnhancedCharacterBertTokenizer
from .tokenization_static_embedding import StaticEmbeddingTokenizer
from .tokenization_vgcn_bert import VGCNBertTokenizer

__all__ = [
    "EnhancedBertConfig",
    "EnhancedBertForMaskedLM",
    "EnhancedBertForPreTraining",
    "EnhancedBertForSequenceClassification",
    "EnhancedBertForTokenClassification",
    "EnhancedBertModel",
    "EnhancedBertTokenizer",
    "EnhancedCharacterBertConfig",
    "EnhancedCharacterBertForMaskedLM",
    "EnhancedCharacterBertForPreTraining",
    "EnhancedCharacterBertForSequenceClassification",
    "EnhancedCharacterBertForTokenClassification",
    "EnhancedCharacterBertModel",
    "EnhancedCharacterBertTokenizer",
    "StaticEmbeddingConfig",
    "StaticEmbeddingForSequenceClassification",
    "StaticEmbeddingForTokenClassification",
    "StaticEmbeddingModel",
    "StaticEmbeddingTokenizer",
    "VGCNBertConfig",
    "VGCNBertForMaskedLM",
    "VGCNBertForPreTraining",
    "VGCNBertForSequenceClassification",
    "VGCNBertForTokenClassification",
    "VGCNBertModel",
    "VGCNBertTokenizer",
    "VocabularyGCNConfig",
    "VocabularyGCNForSequenceClassification",
    "VocabularyGCNForTokenClassification",
    "VocabularyGCNModel",
]


def _register(config: Any, tokenizer: Any, *models: Any) -> None:
    transformers.AutoConfig.register(config.model_type, config)
    transformers.AutoTokenizer.register(config, tokenizer)
    for model in models:
        getattr(transformers, model._auto_class).register(config, model)


_register(
    EnhancedBertConfig,
    EnhancedBertTokenizer,
    EnhancedBertModel,
    EnhancedBertForPreTraining,
    EnhancedBertForMaskedLM,
    EnhancedBertForTokenClassification,
    EnhancedBertForSequenceClassification,
)
_register(
    EnhancedCharacterBertConfig,
    EnhancedCharacterBertTokenizer,
    EnhancedCharacterBertModel,
    EnhancedCharacterBertForPreTraining,
    EnhancedCharacterBertForMaskedLM,
    EnhancedCharacterBertForTokenClassification,
    EnhancedCharacterBertForSequenceClassification,
)
_register(
    StaticEmbeddingConfig,
    StaticEmbeddingTokenizer,
    StaticEmbeddingModel,
    StaticEmbeddingForTokenClassification,
    StaticEmbeddingForSequenceClassification,
)
_register(
    VGCNBertConfig,
    VGCNBertTokenizer,
    VGCNBertModel,
    VGCNBertForPreTraining,
    VGCNBertForMaskedLM,
    VGCNBertForTokenClassification,
    VGCNBertForSequenceClassification,
)
_register(
    VocabularyGCNConfig,
    VGCNBertTokenizer,
    VocabularyGCNModel,
    VocabularyGCNForTokenClassification,
    VocabularyGCNForSequenceClassification,
)
