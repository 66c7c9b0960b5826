"""Paths, archives, bytes and text, with the limits on each; the cache; and output that is whole or absent."""
