"""Fine-tuning on `Trainer`, for each kind of task."""
