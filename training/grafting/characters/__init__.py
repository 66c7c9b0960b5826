"""Get a CharacterBERT: from the released weights, or from any BERT."""
