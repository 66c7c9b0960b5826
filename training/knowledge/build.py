"""`graftbert knowledge build`: from ontologies to a knowledge base."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.files.output import require_unused
from graftbert.data_scripts.ontologies import ALL_RELATIONS, IS_A, Concept, Ontology, read_ontologies
from graftbert.modeling.linking_lexicon import Lexicon

from .base import MEAN_ROW, KnowledgeBase, VectorBlock
from .language import EnglishTerms
from .options import PYKEEN, BuildOptions
from .selection import StopList, join, select
from .variants import english_variants
from .vectors.blocks import assemble_block
from .vectors.methods import method_for

Source = str | os.PathLike[str]


def build_knowledge(sources: Source | Sequence[Source], *, output_dir: str | os.PathLike[str], **options: Any) -> Path:
    """Read ontologies, give their concepts vectors, index their terms, and return the folder that holds it all.

    Args:
        sources: Files, folders or names of downloads. Each gets its own block of `dim` columns.
        output_dir: A new or empty folder.
        **options: Those of `graftbert knowledge build`, such as `method="RotatE"`, `dim=128` or `branches=["C", "D"]`.
    """
    settings = BuildOptions(**options)
    folder = require_unused(output_dir)
    sources = [sources] if isinstance(sources, str | os.PathLike) else sources
    if not sources:
        raise InputError("Name at least one source: a file, a folder, or a download such as `mesh`.")
    stop_list = StopList(settings.stop_terms)
    method = method_for(settings)

    ontologies = read_ontologies(
        sources,
        vocabularies=settings.vocabularies,
        languages=settings.languages,
        relations=settings.relations or ([ALL_RELATIONS] if settings.family == PYKEEN else None),
    )
    everything = join(ontologies)
    concepts = select(everything, ontologies, categories=settings.categories or (), branches=settings.branches or ())
    embeddings = method(ontologies)
    progress = tqdm(concepts, desc="indexing terms", unit=" concepts", unit_scale=True, delay=3, mininterval=1)
    english = EnglishTerms(ontologies, settings.variants)
    if len(set(english.in_source)) == 1:  # else no one value would build the same again
        settings.variants = english.in_source[0]
    variants = partial(_variants, english, stop_list)
    lexicon = Lexicon.build(stop_list.lexicon_entries(progress), matching=settings.matching, variants=variants)

    # Filters apply to the lexicon, not to the graph: a kept concept's vector still draws on all its neighbours.
    ids = [concept.id for concept in concepts]
    blocks = [assemble_block(*pair, ids) for pair in zip(ontologies, embeddings, strict=True)]
    skipped = Counter(
        {
            "concepts outside --categories and --branches": len(everything) - len(concepts),
            "terms on the stop list": stop_list.removed,
        }
    )
    record = {
        "sources": [
            _describe(ontology, block, concepts) | {"variants": has_variants}
            for ontology, block, has_variants in zip(ontologies, blocks, english.in_source, strict=True)
        ],
        "settings": settings.record(),
        "concepts": len(lexicon),
        "shared_concepts": int(np.count_nonzero(sum(block.rows > 0 for block in blocks) > 1)),
        "terms": lexicon.num_terms,
        "skipped": dict(+skipped),
    }
    KnowledgeBase(lexicon, blocks, record).save(folder, concepts, _parents(ontologies))
    return folder


def _variants(english: EnglishTerms, stop_list: StopList, concept_id: str, term: str) -> Iterable[str]:
    return filterfalse(stop_list.holds, english_variants(term)) if english.holds(concept_id, term) else ()


def _parents(ontologies: Sequence[Ontology]) -> dict[str, list[str]]:
    parents = defaultdict(set)
    for ontology in ontologies:
        for child, relation, parent in ontology.triples:
            if relation == IS_A:
                parents[child].add(parent)
    return {child: sorted(ids) for child, ids in parents.items()}


def _describe(ontology: Ontology, block: VectorBlock, concepts: Sequence[Concept]) -> dict[str, Any]:
    kept = [ontology.concepts[concept.id] for concept in concepts if concept.id in ontology.concepts]
    return {
        "name": ontology.name,
        "format": ontology.format,
        "licence": ontology.licence,
        "restricted": ontology.restricted,
        "files": list(ontology.files),
        "dim": block.vectors.shape[1],
        "concepts": len(kept),
        "supplementary_concepts": sum(concept.stands_under is not None for concept in kept),
        "concepts_with_mean_vector": int(np.count_nonzero(block.rows == MEAN_ROW)),
        "terms": sum(1 + len(concept.terms) for concept in kept),
        "edges": dict(Counter(relation for _, relation, _ in ontology.triples).most_common()),
        "skipped": dict(+ontology.skipped),
    }
