"""The options that `graftbert push` and `--push_to_hub` share."""

from dataclasses import dataclass

from ..core.options import option


@dataclass(frozen=True, kw_only=True)
class HubOptions:
    without_knowledge: bool = option(
        False, "Publish the weights alone; a licence holder runs `graftbert knowledge attach`."
    )
    override_licence_guard: bool = option(
        False,
        "Publish restricted content in a public repo, because you have the right to.",
    )
    overwrite_repo_files: bool = option(
        False, "Replace the repo's card and model files even if GraftBERT did not write them."
    )
