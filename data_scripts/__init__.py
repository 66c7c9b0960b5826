"""Files in, records out: the tasks' corpora, the user's own data and ontologies."""

from .errors import InputError
from .loading import load_task

__all__ = ["InputError", "load_task"]
