"""The card that every checkpoint carries."""

__all__: list[str] = []
