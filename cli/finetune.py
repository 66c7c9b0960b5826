"""`graftbert finetune`."""

from graftbert.training.finetuning.command import main

__all__ = ["main"]
