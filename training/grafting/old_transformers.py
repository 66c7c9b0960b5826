"""Let a transformers that is too old get as far as `modeling/versions.py`, which says so."""

from itertools import chain
from pathlib import Path

from transformers.dynamic_module_utils import get_relative_import_files, get_relative_imports

from .contents import is_ours

_NOTE = "Old versions of transformers copy from a folder only the files that this one names, so it names all it needs."


def name_indirect_imports(folder: Path) -> None:
    """List them in a string at the end of a saved config's and tokenizer's code. transformers finds them as text."""
    for entry in chain(folder.glob("configuration_*.py"), folder.glob("tokenization_*.py")):
        if not is_ours(entry.name):
            continue
        needed = {Path(file).stem for file in get_relative_import_files(entry)}
        if indirect := sorted(needed.difference(get_relative_imports(entry))):
            imports = "".join(f"from .{module} import *\n" for module in indirect)
            with entry.open("a", encoding="utf-8", newline="\n") as code:
                code.write(f'\n\n"""{_NOTE}\n\n{imports}"""\n')
