"""Look inside a grafted model."""
