"""Read a study file, and refuse any key that is mistyped, repeated or of the wrong shape, by its line."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from graftbert.data_scripts.errors import InputError

from ..command_line import read_settings

PAPERS = Path(__file__).parent / "papers"
DEFAULT_SEEDS = 5
MOST_SEEDS = 1_000
LARGEST_FILE = 2**20
_KEYS = ("title", "inputs", "prepare", "options", "seeds", "tasks", "models", "pairs", "overrides", "published")
_NAME = re.compile(r"[^\W_][\w.+-]{0,63}")  # it becomes part of a folder's name


class Section(dict[str, Any]):
    """A mapping that knows where its keys were written."""

    def __init__(self, values: Mapping[str, Any] | None = None, file: Path | None = None, line: int | None = None):
        super().__init__(values or {})
        self.file, self.line = file, line
        self.lines: dict[str, int] = {}

    def error(self, key: str | None, problem: str) -> InputError:
        line = self.lines.get(key or "", self.line)
        return InputError.at(self.file, line, problem) if self.file else InputError(problem)

    def require_known(self, key: str, name: object, known: Collection[str], what: str) -> None:
        if name not in list(known):
            nearest = get_close_matches(str(name), known, n=1)
            hint = f" (did you mean {nearest[0]}?)." if nearest else f". Choose from: {', '.join(known) or 'nothing'}."
            raise self.error(key, f"unknown {what} {name}{hint if nearest or len(known) < 20 else '.'}")

    def section(self, key: str) -> "Section":
        value = self.get(key)
        if value is not None and not isinstance(value, Section):
            raise self.error(key, f"`{key}` must map names to values, as in `{key}: {{name: value}}`.")
        return Section(None, self.file, self.lines.get(key, self.line)) if value is None else value

    def names(self, key: str, known: Collection[str], what: str) -> list[str]:
        """The names listed under `key` or, without it, all."""
        value = self.get(key, list(known))
        for name in (names := value if isinstance(value, list) else [value]):
            self.require_known(key, name, known, what)
        return names

    def seeds(self, otherwise: list[int]) -> list[int]:
        if (value := self.get("seeds")) is None:
            return otherwise
        texts = list(map(str, value if isinstance(value, list) else [value]))
        if texts and all(re.fullmatch(r"[0-9]{1,9}", text) for text in texts):
            seeds = list(map(int, texts)) if isinstance(value, list) else range(1, int(value) + 1)
            if 0 < len(seeds) <= MOST_SEEDS and len(set(seeds)) == len(seeds):
                return sorted(seeds)
        raise self.error("seeds", f"`seeds` must be a count from 1 to {MOST_SEEDS:,}, or a list of distinct seeds.")


@dataclass
class Study:
    title: str
    tasks: dict[str, Section]
    models: dict[str, Section]
    pairs: list[tuple[str, str]]  # baseline, variant
    seeds: list[int]
    options: Section = field(default_factory=Section)
    inputs: Section = field(default_factory=Section)
    steps: dict[str, Section] = field(default_factory=dict)
    overrides: list[Section] = field(default_factory=list)
    published: dict[str, dict[str, float]] = field(default_factory=dict)  # by model, then by task


def read_study(source: str | Path) -> Study:
    file = _locate(source)
    top = _parse(file)
    for key in top:
        top.require_known(key, key, _KEYS, "key")
    tasks, models, steps = (_entries(top, key) for key in ("tasks", "models", "prepare"))
    for key, entries in {"tasks": tasks, "models": models}.items():
        if not entries:
            raise top.error(key, f"a study needs `{key}`, with at least one entry.")
    overrides = top.get("overrides") or []
    if not isinstance(overrides, list) or not all(isinstance(entry, Section) for entry in overrides):
        raise top.error("overrides", "`overrides` must be a list, as in `- {tasks: [ddi], seeds: 10}`.")
    title, seeds = str(top.get("title") or file.stem), top.seeds(list(range(1, DEFAULT_SEEDS + 1)))
    rest = top.section("options"), top.section("inputs"), steps, overrides, _published(top, models, tasks)
    return Study(title, tasks, models, _pairs(top, models), seeds, *rest)


def _locate(source: str | Path) -> Path:
    shipped = {file.stem: file for file in sorted(PAPERS.glob("*.yaml"))}
    if (file := Path(source).expanduser()).is_file():
        return file
    if str(source) in shipped:
        return shipped[str(source)]
    raise InputError(f"{source} is no file. Give a study file, or one of: {', '.join(shipped)}.")


def _parse(file: Path) -> Section:
    if file.stat().st_size > LARGEST_FILE:
        raise InputError.at(file, None, "is larger than 1 MB, so it is not a study file.")
    try:
        root = yaml.compose(read_settings(file), yaml.SafeLoader)
        top = root and _value(root, file, {})
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError.at(file, mark and mark.line + 1, f"is not valid YAML in UTF-8: {problem}.") from error
    if not isinstance(top, Section):
        raise InputError.at(file, None, "must be a mapping with `tasks` and `models`.")
    return top


def _value(node: yaml.Node, file: Path, done: dict[yaml.Node, Any]) -> Any:
    """Scalars stay as written, for each option's own type to read: YAML takes `no` for false and `5e-4` for text."""
    if isinstance(node, yaml.ScalarNode):
        if node.style in ("|", ">") and not node.value:
            problem = f'YAML reads a bare {node.style} as an empty text. Write "{node.style}", in quotes.'
            raise InputError.at(file, node.start_mark.line + 1, problem)
        return None if node.tag.endswith(":null") else node.value
    if node not in done:
        is_list = isinstance(node, yaml.SequenceNode)
        done[node] = [_value(item, file, done) for item in node.value] if is_list else _mapping(node, file, done)
    return done[node]


def _mapping(node: yaml.Node, file: Path, done: dict[yaml.Node, Any]) -> Section:
    own, inherited = Section(None, file, node.start_mark.line + 1), []
    for key, item in node.value:
        name, value, line = str(key.value), _value(item, file, done), key.start_mark.line + 1
        if key.tag.endswith(":merge"):
            inherited += value if isinstance(value, list) else [value]
        elif name in own:
            raise InputError.at(file, line, f"`{name}` was given on line {own.lines[name]} already. Keep one.")
        else:
            own[name], own.lines[name] = value, line
    for other in inherited:
        if not isinstance(other, Section):
            raise own.error(None, "`<<` must name a mapping, as in `<<: *common`.")
        for name in [name for name in other if name not in own]:
            own[name], own.lines[name] = other[name], other.lines[name]
    return own


def _entries(top: Section, key: str) -> dict[str, Section]:
    """A list of names stands for entries with no options."""
    if isinstance(listed := top.get(key), list) and all(isinstance(name, str) for name in listed):
        top[key] = Section(dict.fromkeys(listed), top.file, top.lines[key])
    entries = top.section(key)
    for name in entries:
        if not _NAME.fullmatch(name):
            raise entries.error(name, f"{name!r} cannot be a name. Use up to 64 letters, digits and `_.+-`.")
    return {name: entries.section(name) for name in entries}


def _pairs(top: Section, models: Collection[str]) -> list[tuple[str, str]]:
    """Without `pairs`, the first model is the baseline of all the others."""
    first, *others = models
    pairs = [[first, other] for other in others] if top.get("pairs") is None else top["pairs"]
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise top.error("pairs", "`pairs` must be a list of `[baseline, variant]`.")
    for name in (name for pair in pairs for name in pair):
        top.require_known("pairs", name, models, "model")
    return list(dict.fromkeys(map(tuple, pairs)))


def _published(top: Section, models: Collection[str], tasks: Collection[str]) -> dict[str, dict[str, float]]:
    published = top.section("published")
    for model in published:
        published.require_known(model, model, models, "model")
        for task, score in (scores := published.section(model)).items():
            scores.require_known(task, task, tasks, "task")
            if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?", str(score)):
                raise scores.error(task, f"a published score is a percentage, such as 79.56, not {score!r}.")
    return {model: {task: float(score) for task, score in published.section(model).items()} for model in published}
