"""Keep a checkpoint's pipeline with its model. transformers saves the config's entry for it, but not its files."""

from os import PathLike
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

BASE_FILE = "pipeline_base.py"
_HUB_OPTIONS = ("cache_dir", "local_files_only", "revision", "subfolder", "token")


class ShipsPipeline:
    """The files are only ever copied here, never run."""

    config: Any
    _auto_class: str
    _pipeline_files: dict[str, bytes] | None = None

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **options: Any) -> Any:
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **options)  # type: ignore[misc]
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        where = {name: options[name] for name in _HUB_OPTIONS if options.get(name) is not None}
        for entry in (getattr(model.config, "custom_pipelines", None) or {}).values():
            if cls._auto_class in entry["pt"] and pretrained_model_name_or_path is not None:
                names = f"{entry['impl'].partition('.')[0]}.py", BASE_FILE
                try:
                    files = [Path(cached_file(pretrained_model_name_or_path, name, **where)) for name in names]
                    model._pipeline_files = {file.name: file.read_bytes() for file in files}
                except OSError:  # such as offline, with only the model in the cache
                    model._pipeline_files = None
        return loaded

    def save_pretrained(self, save_directory: str | PathLike[str], is_main_process: bool = True, **options: Any) -> Any:
        if not self._pipeline_files:
            vars(self.config).pop("custom_pipelines", None)
        elif is_main_process:
            Path(save_directory).mkdir(parents=True, exist_ok=True)
            for name, code in self._pipeline_files.items():
                Path(save_directory, name).write_bytes(code)
        return super().save_pretrained(save_directory, is_main_process, **options)  # type: ignore[misc]
