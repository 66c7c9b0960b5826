"""What a file holds, told from its first lines, and which files belong together."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files.archives import is_archive, unpacked
from ..files.text import lines_with_ends, opening_lines
from ..files.xml import root_tag
from ..formats.spreadsheet import lists_concepts, open_sheet
from ..formats.umls import FIELD_COUNTS

logger = logging.getLogger(__name__)

XML_ROOTS = {"DescriptorRecordSet": "descriptors", "SupplementalRecordSet": "supplements"}
FORMATS = "UMLS RRF, MeSH XML or ASCII, OBO, CSV or TSV"
# In a folder, a file with such a name is meant as data: if it cannot be read, that is an error.
DATA_NAME = re.compile(r".*\.(xml|obo|csv|tsv|bin|gz|bz2|xz)|(desc|supp)\d{4}", re.IGNORECASE)
SHEET_NAME = re.compile(r".*\.[ct]sv(\.\w+)?", re.IGNORECASE)


class Part(NamedTuple):
    """One file of an ontology. `family` is `umls`, `mesh-xml`, `mesh-ascii`, `obo` or `table`."""

    family: str
    role: str
    path: Path

    @property
    def is_main(self) -> bool:
        """Whether it can start an ontology. The other roles add to one."""
        return self.role in ("MRCONSO", "descriptors", "concepts")


def find_parts(source: Path) -> list[Part]:
    """The ontology files that a file, a folder or an archive holds."""
    if source.is_dir() or is_archive(source):
        parts = _parts_among(_visible_files(unpacked(source)))
        if not parts:
            raise InputError.at(source, None, f"holds no ontology. The formats are {FORMATS}.")
        return parts

    part = _recognise(source, named=True)
    return [part] if part else []


def group_parts(sources: Iterable[list[Part]]) -> list[list[Part]]:
    """One group an ontology, main files first. Edges or supplements given by themselves join their neighbour."""
    groups: list[list[Part]] = []
    for parts in sources:
        families: dict[object, list[Part]] = {}
        for part in parts:
            families.setdefault(part.path if part.family == "obo" else part.family, []).append(part)
        for group in families.values():
            earlier = next((other for other in reversed(groups) if other[0].family == group[0].family), None)
            if earlier and not (_has_main(earlier) and _has_main(group)):
                earlier += group
            else:
                groups.append(group)
    return [_completed(sorted(group, key=lambda part: not part.is_main)) for group in groups]


def _has_main(group: list[Part]) -> bool:
    return any(part.is_main for part in group)


def _completed(group: list[Part]) -> list[Part]:
    family, _, path = group[0]
    if family == "table":
        return group
    if family == "umls":  # one file stands for those beside it
        beside = umls_parts_beside(path)
        group = group + [part for part in beside if all(part.role != given.role for given in group)]
        for table in ("MRCONSO", "MRREL"):
            if all(part.role != table for part in group):
                holds = "terms" if table == "MRCONSO" else "edges"
                problem = f"{table}.RRF, which holds the {holds}, is missing. Copy it from the release's META folder."
                raise InputError.at(path.parent, None, problem)
    elif not _has_main(group):
        raise InputError.at(path, None, "holds MeSH's supplementary records alone. Give the descriptors with them.")
    for part in group:
        if len(rivals := [str(other.path) for other in group if other.role == part.role]) > 1:
            fix = "Name the one to read; if they are pieces of one file, join them first."
            raise InputError(f"Several files hold {part.role}: {', '.join(rivals)}. {fix}")
    return group


def _visible_files(folder: Path) -> list[Path]:
    def is_visible(path: Path) -> bool:
        return not any(name.startswith((".", "~$", "__MACOSX")) for name in path.relative_to(folder).parts)

    return sorted(path for path in folder.rglob("*") if is_visible(path) and not path.is_dir())


def _parts_among(files: list[Path]) -> list[Part]:
    if umls := list(filter(None, map(umls_part_by_name, files))):  # a release holds hundreds of other files
        logger.info("%s holds UMLS, so only its MRCONSO, MRREL and MRSTY are read.", umls[0].path.parent)
        return umls
    parts = []
    for path in files:
        try:
            part = None if is_archive(path) else _recognise(path, named=False)
        except InputError:
            if DATA_NAME.fullmatch(path.name):
                raise
            part = None
        if part:
            parts.append(part)
        else:
            logger.info("%s is not an ontology file, and is left out.", path)
    return parts


def umls_parts_beside(file: Path) -> list[Part]:
    return list(filter(None, map(umls_part_by_name, sorted(file.parent.iterdir()))))


def umls_part_by_name(path: Path) -> Part | None:
    """The name counts too, so that a damaged MRREL is reported as damaged and not as missing."""
    match = re.fullmatch(r"(MRCONSO|MRREL|MRSTY)\.RRF(\.A[A-Z])?(\.(GZ|BZ2|XZ))?", path.name.upper())
    return Part("umls", match[1], path) if match else None


def _recognise(path: Path, *, named: bool) -> Part | None:
    """A file that the user `named` is never passed over: failing all else, the table reader says what it lacks."""
    if part := umls_part_by_name(path):
        return part
    lines = [line.strip() for _, line in opening_lines(lines_with_ends(path), 100)]
    if not lines:
        raise InputError.at(path, 1, "the file is empty. Download or copy it again.")
    if re.match(r"<[?!]|<\w+[\s/>]", lines[0]):
        if (root := root_tag(path)) in XML_ROOTS:
            return Part("mesh-xml", XML_ROOTS[root], path)
        if named:
            problem = f"this XML holds <{root}>, not MeSH's records. The formats are {FORMATS}; convert OWL to OBO."
            raise InputError.at(path, None, problem)
        return None
    if lines[0] == "*NEWRECORD":
        is_supplement = any(re.match(r"NM\s*=", line) for line in lines)
        if not named and "RECTYPE = Q" in lines:
            return None
        return Part("mesh-ascii", "supplements" if is_supplement else "descriptors", path)
    if lines[0].startswith("format-version:") or "[Term]" in lines or ".obo" in path.suffixes:
        return Part("obo", "concepts", path)
    for table, count in FIELD_COUNTS.items():
        if re.match(r"C\w?\d{6,}\|", lines[0]) and lines[0].count("|") == count and lines[0].endswith("|"):
            return Part("umls", table, path)
    sheet = open_sheet(path)
    if named or SHEET_NAME.fullmatch(path.name) or (sheet.has_header and sheet.width > 1 and path.suffix != ".md"):
        return Part("table", "concepts" if lists_concepts(sheet) else "edges", path)
    return None
