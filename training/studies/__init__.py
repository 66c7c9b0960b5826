"""Studies: many runs, compared in pairs."""

__all__: list[str] = []
