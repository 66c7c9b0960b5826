"""From an encoder and a graph to a checkpoint, and opening one again."""
