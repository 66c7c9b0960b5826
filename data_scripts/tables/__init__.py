"""Rows and columns, whichever file they come from."""
