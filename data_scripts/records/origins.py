"""Where a corpus's text comes from, as a checkpoint records it. No origin holds a local path."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    name: str
    licence: str
    restricted: bool = False
    public: bool = False


_PHYSIONET = "PhysioNet Credentialed Health Data License"

OWN_TEXT = Origin("the user's own text", "unknown")
PUBMED = Origin("PubMed abstracts", "each abstract's own")
CITATIONS = Origin("abstracts from a literature search", "each abstract's own")
PMC = Origin("PMC articles", "each article's own")
MIMIC_III = Origin("MIMIC-III notes", _PHYSIONET, restricted=True)
MIMIC_IV = Origin("MIMIC-IV notes", _PHYSIONET, restricted=True)
