"""From a study to its jobs: the steps that prepare models, and a run for each task, model and seed."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from string import Template
from typing import Any, ClassVar

from graftbert.data_scripts.errors import InputError
from graftbert.data_scripts.options import DataOptions
from graftbert.data_scripts.records import KINDS
from graftbert.data_scripts.tasks import TASKS

from ..core.options import checked as in_range
from ..core.options import resolve
from ..grafting import architectures
from ..tasks.metrics import METRICS_BESIDE
from .commands import KNOWLEDGE, STEPS, checked
from .digests import PATH_OPTIONS, Digests
from .folder import OUTPUT, PREPARED, RUNS, Job
from .study_file import Section, Study

DATA_OPTIONS = [option.name for option in fields(DataOptions)]
_METRICS = sorted({name for names in METRICS_BESIDE.values() for name in names} - {"mse"})


@dataclass
class Plan:
    study: Study
    runs: dict[tuple[str, str], dict[int, Job]] = field(default_factory=dict)  # by task and model, then by seed
    left_out: dict[tuple[str, str], str] = field(default_factory=dict)  # and the input that each lacks

    @property
    def jobs(self) -> list[Job]:
        """Each after those that it needs. Low seeds come first, so that an early report has all the models."""
        by_seed = sorted((item for runs in self.runs.values() for item in runs.items()), key=lambda item: item[0])
        ordered: dict[Job, None] = {}

        def add(job: Job) -> None:
            for step in job.needs:
                add(step)
            ordered[job] = None

        for _, job in by_seed:
            add(job)
        return list(ordered)


class _MissingInputError(Exception):
    pass


def plan_study(study: Study, folder: Path, inputs: Mapping[str, Any], given: Section) -> Plan:
    """`given` are options and `seeds` from the command line, which win over the file's."""
    for name in inputs:
        Section().require_known(name, name, [*study.inputs, *study.steps], "--input")
    planner, plan = _Planner(study, folder, {**study.inputs, **inputs}), Plan(study)
    for task, entry in study.tasks.items():
        if "metric" in entry:
            entry.require_known("metric", entry["metric"], _METRICS, "metric")
        for model in entry.names("models", study.models, "model"):
            try:
                plan.runs[task, model] = planner.runs(task, model, given)
            except _MissingInputError as missing:
                plan.left_out[task, model] = str(missing)
    _require_different(plan)
    if not plan.runs:
        needed = " ".join(f"{name}=PATH" for name in dict.fromkeys(plan.left_out.values()))
        raise InputError("This study has nothing to run" + (f" without --input {needed}." if needed else "."))
    return plan


def _require_different(plan: Plan) -> None:
    for task, (baseline, variant) in product(plan.study.tasks, plan.study.pairs):
        old, new = (next(iter(plan.runs.get((task, model), {}).values()), None) for model in (baseline, variant))
        if old and new and old.options | {"seed": 0} == new.options | {"seed": 0}:
            raise plan.study.models[variant].error(None, f"{baseline} and {variant} have the same options on {task}.")


def _require_unmistakable(name: str, entry: Section) -> None:
    """A model's name selects its architecture, so a misspelt one would train the default in its place."""
    if not entry:
        entry.require_known(name, name, architectures.NAMES, "architecture")
    nearest = get_close_matches(name.lower().replace("_", "-"), architectures.NAMES, n=1, cutoff=0.9)
    if nearest and name != nearest[0]:
        problem = f"{name} is no architecture (did you mean {nearest[0]}?). To keep the name, give it `architecture`."
        raise entry.error(None, problem)


class _Planner:
    def __init__(self, study: Study, folder: Path, inputs: dict[str, Any]) -> None:
        self.study, self.folder, self.inputs = study, folder, inputs
        self.digests = Digests(folder)
        self.steps: dict[str, Job] = {}
        self._check_all()

    def runs(self, task: str, model: str, given: Section) -> dict[int, Job]:
        study = self.study
        options: dict[str, Any] = {"task": task, "architecture": model if model in architectures.NAMES else None}
        seeds = study.seeds
        matching = [o for o in study.overrides if task in self._named(o, "tasks") and model in self._named(o, "models")]
        for section in (study.options, study.tasks[task], study.models[model], *matching, given):
            options |= checked("finetune", section, ("seeds", "tasks", "models", "metric"))
            seeds = section.seeds(seeds)
        study.tasks[task].require_known("task", options["task"], [*TASKS, *KINDS], "task")
        if not options.get("model_name_or_path"):
            raise study.models[model].error(None, f"{model} needs `model_name_or_path`, there or under `options`.")
        options, needs = self._resolved(options)
        key, home = self.digests.of_options(options), self.folder / RUNS / task / model
        return {
            seed: Job(
                f"{task} {model} seed {seed}", "finetune", options | {"seed": seed}, home / f"seed-{seed}-{key}", needs
            )
            for seed in seeds
        }

    def _check_all(self) -> None:
        """Also the sections that no run will use."""
        study, names = self.study, [*self.study.inputs]
        for name in (name for name in names if not isinstance(study.inputs[name], str | None)):
            raise study.inputs.error(name, f"the input {name} must be one path, or be left empty.")
        for name, step in study.steps.items():
            if name in names:
                raise step.error(None, f"{name} is an input too. Give the step another name.")
            step.require_known("command", step.get("command"), STEPS, "command")
            self._check(step["command"], step, ("command",), names)
            needed = {KNOWLEDGE: "sources", "fasttext": "corpus"}.get(step["command"], "model_name_or_path")
            if needed not in (key.replace("-", "_") for key in step):
                raise step.error(None, f"{name} needs `{needed}`.")
            names.append(name)
        self._check("finetune", study.options, (), names)
        for entry in (entry for entry in (*study.models.values(), *study.overrides) if "task" in entry):
            # It would run one corpus under the names of all the others.
            raise entry.error("task", "`task` belongs under `tasks`. To select some, write `tasks:` in an override.")
        for entry in study.tasks.values():
            self._check("finetune", entry, ("seeds", "models", "metric"), names)
        for name, entry in study.models.items():
            if "architecture" not in entry:
                _require_unmistakable(name, entry)
            self._check("finetune", entry, ("seeds",), names)
        for entry in study.overrides:
            self._check("finetune", entry, ("seeds", "tasks", "models"), names)
            self._named(entry, "tasks")
            self._named(entry, "models")

    def _check(self, command: str, section: Section, own_keys: tuple[str, ...], names: list[str]) -> None:
        from ..finetuning.options import FinetuneOptions
        from ..finetuning.run import OPTION_GROUPS

        options = checked(command, section, own_keys)
        for key, value in options.items():
            for reference in _references(value) if key in PATH_OPTIONS else ():
                section.require_known(key, reference, names, "input or earlier step")
        if options.get("architecture"):
            section.require_known("architecture", options["architecture"], architectures.NAMES, "architecture")
        try:
            if command == "finetune":
                resolve(FinetuneOptions, in_range(options, *OPTION_GROUPS))
        except InputError as error:
            raise section.error(None, str(error)) from error

    def _named(self, override: Section, key: str) -> list[str]:
        return override.names(key, getattr(self.study, key), key.removesuffix("s"))

    def _step(self, name: str) -> Job:
        if name not in self.steps:
            command = self.study.steps[name]["command"]
            options, needs = self._resolved(checked(command, self.study.steps[name], ("command",)))
            key = self.digests.of_options(options | {"command": command})
            self.steps[name] = Job(f"prepare {name}", command, options, self.folder / PREPARED / f"{name}-{key}", needs)
        return self.steps[name]

    def _resolved(self, options: dict[str, Any]) -> tuple[dict[str, Any], list[Job]]:
        """The options that are set, with each `${name}` filled in, and the steps that those name."""
        needs: list[Job] = []

        def fill(value: str) -> str | None:
            values = {}
            for name in _references(value):
                if name in self.study.steps and name not in self.inputs:
                    needs.append(self._step(name))
                    values[name] = str(needs[-1].folder / OUTPUT)
                elif self.inputs.get(name) is None:
                    raise _MissingInputError(name)
                else:
                    values[name] = os.fspath(self.inputs[name])
            return _Reference(value).safe_substitute(values) or None

        filled = {}
        for name, value in options.items():
            if name in PATH_OPTIONS and value is not None:
                value = [item for item in map(fill, value) if item] if isinstance(value, list) else fill(value)
            if value is not None:
                filled[name] = value
        return filled, needs


class _Reference(Template):
    """Only `${name}`: a bare `$` may be part of a path."""

    pattern: ClassVar[Any] = r"\$\{(?P<braced>[^{}]+)\}|(?P<escaped>(?!))|(?P<named>(?!))|(?P<invalid>(?!))"


def _references(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value or ""]
    return [name for item in items for name in _Reference(item).get_identifiers()]
