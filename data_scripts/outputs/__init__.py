"""What is written: predictions, a summary of a task, and its export."""
