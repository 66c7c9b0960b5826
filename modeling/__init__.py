"""Configs, models and tokenizers. Importing this package registers them with transformers' Auto classes.

Its files ship inside every checkpoint. So the folder is flat, siblings are imported as `from .file import name`, and
nothing is needed beyond torch, transformers and what those install.
"""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from .configuration_enhanced_bert import EnhancedBertConfig
from .modeling_enhanced_bert import (
    EnhancedBertForSequenceClassification,
    EnhancedBertForTokenClassification,
    EnhancedBertModel,
)
from .tokenization_enhanced_bert import EnhancedBertTokenizer

__all__ = [
    "EnhancedBertConfig",
    "EnhancedBertForSequenceClassification",
    "EnhancedBertForTokenClassification",
    "EnhancedBertModel",
    "EnhancedBertTokenizer",
]

AutoConfig.register(EnhancedBertConfig.model_type, EnhancedBertConfig)
AutoTokenizer.register(EnhancedBertConfig, EnhancedBertTokenizer)
AutoModel.register(EnhancedBertConfig, EnhancedBertModel)
AutoModelForTokenClassification.register(EnhancedBertConfig, EnhancedBertForTokenClassification)
AutoModelForSequenceClassification.register(EnhancedBertConfig, EnhancedBertForSequenceClassification)
