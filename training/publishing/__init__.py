"""Send checkpoints and knowledge bases to the Hugging Face Hub, within their licences."""
