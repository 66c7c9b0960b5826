"""The graph of a corpus's own vocabulary, for VGCN-BERT."""
