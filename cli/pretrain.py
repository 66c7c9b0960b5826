"""`graftbert pretrain`."""

from graftbert.training.pretraining.command import main

__all__ = ["main"]
