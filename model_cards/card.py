"""Write a checkpoint's README.md from its config and its scores."""

from pathlib import Path
from typing import Any

TEMPLATES = Path(__file__).parent / "templates"


def write_card(
    folder: Path,
    config: dict[str, Any],
    *,
    architecture: str,
    data: dict[str, Any] | None = None,
    scores: dict[str, Any] | None = None,
    settings: dict[str, Any] | None = None,
) -> None:
    from huggingface_hub import ModelCard, ModelCardData

    kind = config["task_kind"]
    pipeline_tag = {None: "feature-extraction", "ner": "token-classification"}.get(kind, "text-classification")
    metadata = ModelCardData(
        library_name="transformers",
        base_model=config["base_model"],
        pipeline_tag=pipeline_tag,
        tags=["graftbert", architecture],
    )
    card = ModelCard.from_template(
        metadata,
        template_path=str(TEMPLATES / "checkpoint.md"),
        architecture=architecture,
        config=config,
        pipeline_tag=pipeline_tag,
        sources=(config["knowledge"] or {}).get("sources", []),
        data=data,
        scores=scores or {},
        settings=settings or {},
    )
    card.save(folder / "README.md")
