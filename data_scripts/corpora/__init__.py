"""Unlabelled text: `--corpus`, and the input of `predict`."""
