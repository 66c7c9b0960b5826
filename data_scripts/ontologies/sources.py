"""From what the user names to ontologies."""

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path

from .edges import RelationChoice
from .mesh import read_mesh
from .ontology import Ontology


def read_ontologies(
    sources: Sequence[str | PathLike[str]],
    *,
    vocabularies: Collection[str] | None = None,
    languages: Collection[str] | None = None,
    relations: Collection[str] | None = None,
) -> list[Ontology]:
    """Read files or folders. `relations` is `None` for the hierarchy, `[ALL_RELATIONS]`, or names."""
    groups = [sorted(path.iterdir()) if path.is_dir() else [path] for path in map(Path, sources)]
    return [read_mesh(files, [], RelationChoice(relations)) for files in groups]
