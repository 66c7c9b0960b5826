"""Continued pretraining on masked words and next sentences."""
