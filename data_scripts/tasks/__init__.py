"""The named tasks. A corpus's script is imported only when it is asked for, since `datasets` is slow to import."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .builder import CorpusBuilder

TASKS = {
    "i2b2": "i2b2.I2B2",
    "bc5-disease": "bc5cdr.BC5CDR",
    "bc5-chemical": "bc5cdr.BC5CDR",
    "bc5cdr": "bc5cdr.BC5CDR",
    "chemprot": "chemprot.ChemProt",
    "ddi": "ddi.DDI",
    "biosses": "biosses.BIOSSES",
    "clinical-sts": "clinical_sts.ClinicalSTS",
    "mednli": "mednli.MedNLI",
}


def builder_class(task: str) -> "type[CorpusBuilder]":
    module, name = TASKS[task].split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)
