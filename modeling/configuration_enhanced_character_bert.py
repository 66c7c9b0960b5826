"""EnhancedCharacterBERT's configuration."""

from dataclasses import field

from .configuration_enhanced_bert import EnhancedBertConfig

CNN_FILTERS = ((1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 1024))


class EnhancedCharacterBertConfig(EnhancedBertConfig):
    """EnhancedBERT's configuration, and the Character-CNN's. The defaults are those of the released models.

    Args:
        character_embeddings_dim: The size of a byte's vector.
        cnn_filters: The width and the number of channels of each convolution.
        num_highway_layers: How many highways follow them.
    """

    model_type = "enhanced-character-bert"
    _family = "modeling_enhanced_character_bert.EnhancedCharacterBert"

    character_embeddings_dim: int = 16
    cnn_filters: list[list[int]] = field(default_factory=lambda: [list(pair) for pair in CNN_FILTERS])
    num_highway_layers: int = 2
