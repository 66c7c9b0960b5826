"""For each kind of task: how records become training examples, and how predictions are made and scored."""

from .base import Task
from .classification import Classification
from .entities import Entities
from .relations import Relations
from .sentence_pairs import Inference, Similarity

TASK_KINDS: dict[str, type[Task]] = {
    "ner": Entities,
    "relation": Relations,
    "classification": Classification,
    "similarity": Similarity,
    "nli": Inference,
}
