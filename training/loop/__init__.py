"""What pretraining and fine-tuning share on top of `Trainer`."""
