"""Word vectors for the static models."""
