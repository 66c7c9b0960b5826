"""Configs, models and tokenizers. Importing this package registers them with transformers' Auto classes.

Its files ship inside every checkpoint. So the folder is flat, siblings are imported as `from .file import name`, and
nothing is needed beyond torch, transformers and what those install.
"""

from typing import Any

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from .configuration_enhanced_bert import EnhancedBertConfig
from .configuration_enhanced_character_bert import EnhancedCharacterBertConfig
from .configuration_static_embedding import StaticEmbeddingConfig
from .modeling_enhanced_bert import (
    EnhancedBertForSequenceClassification,
    EnhancedBertForTokenClassification,
    EnhancedBertModel,
)
from .modeling_enhanced_character_bert import (
    EnhancedCharacterBertForSequenceClassification,
    EnhancedCharacterBertForTokenClassification,
    EnhancedCharacterBertModel,
)
from .modeling_static_embedding import (
    StaticEmbeddingForSequenceClassification,
    StaticEmbeddingForTokenClassification,
    StaticEmbeddingModel,
)
from .tokenization_enhanced_bert import EnhancedBertTokenizer
from .tokenization_enhanced_character_bert import EnhancedCharacterBertTokenizer
from .tokenization_static_embedding import StaticEmbeddingTokenizer

__all__ = [
    "EnhancedBertConfig",
    "EnhancedBertForSequenceClassification",
    "EnhancedBertForTokenClassification",
    "EnhancedBertModel",
    "EnhancedBertTokenizer",
    "EnhancedCharacterBertConfig",
    "EnhancedCharacterBertForSequenceClassification",
    "EnhancedCharacterBertForTokenClassification",
    "EnhancedCharacterBertModel",
    "EnhancedCharacterBertTokenizer",
    "StaticEmbeddingConfig",
    "StaticEmbeddingForSequenceClassification",
    "StaticEmbeddingForTokenClassification",
    "StaticEmbeddingModel",
    "StaticEmbeddingTokenizer",
]


def _register(config: Any, tokenizer: Any, model: Any, for_tokens: Any, for_sequences: Any) -> None:
    AutoConfig.register(config.model_type, config)
    AutoTokenizer.register(config, tokenizer)
    AutoModel.register(config, model)
    AutoModelForTokenClassification.register(config, for_tokens)
    AutoModelForSequenceClassification.register(config, for_sequences)


_register(
    EnhancedBertConfig,
    EnhancedBertTokenizer,
    EnhancedBertModel,
    EnhancedBertForTokenClassification,
    EnhancedBertForSequenceClassification,
)
_register(
    EnhancedCharacterBertConfig,
    EnhancedCharacterBertTokenizer,
    EnhancedCharacterBertModel,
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
