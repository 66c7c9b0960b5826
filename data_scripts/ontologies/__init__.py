"""Readers of UMLS, MeSH, OBO, OWL, SKOS, classifications and spreadsheets."""

from ..records.ontology import ALL_RELATIONS, IS_A, Concept, Ontology
from .sources import read_ontologies

__all__ = ["ALL_RELATIONS", "IS_A", "Concept", "Ontology", "read_ontologies"]
