"""The options of a vocabulary graph and of the network that reads it."""

from dataclasses import dataclass, fields
from typing import Any

from graftbert.data_scripts.errors import InputError

from ..options import option

OF_THE_GRAPH = {
    "graph_weighting": "ppmi",
    "graph_window": 5,
    "graph_min_count": 5,
    "graph_neighbours": 8,
    "graph_shuffled": False,
}
OF_THE_NETWORK = {
    "fusion": "embedding",
    "graph_layer": "gcn",
    "graph_size": 128,
    "self_weight": 100.0,
    "train_self_weight": False,
}
NPMI_SELF_WEIGHT = 5.0  # its weights are at most 1
DEFAULTS: dict[str, Any] = OF_THE_GRAPH | OF_THE_NETWORK
_CHOICES = {
    "fusion": ("embedding", "add", "concat", "tokens"),
    "graph_layer": ("gcn", "gat"),
    "graph_weighting": ("ppmi", "npmi"),
}
_RANGES = {
    "graph_window": (2, 100),
    "graph_min_count": (1, 10**9),
    "graph_neighbours": (0, 1000),
    "graph_size": (1, 4096),
    "self_weight": (0.001, 10**6),
}


def _option(name: str, purpose: str) -> Any:
    return option(None, f"VGCN-BERT: {purpose} Default: {DEFAULTS[name]}.")


@dataclass(kw_only=True)
class GraphOptions:
    """An option left at None takes its default, or the value in a checkpoint that has a graph already."""

    fusion: str | None = _option("fusion", "where the graph meets BERT: embedding, add, concat or tokens.")
    graph_layer: str | None = _option("graph_layer", "gcn or gat.")
    graph_size: int | None = _option("graph_size", "the width of the graph network.")
    self_weight: float | None = _option("self_weight", "λ, the weight of a node's edge to itself; 5 with npmi.")
    train_self_weight: bool | None = _option("train_self_weight", "let training move λ.")
    graph_weighting: str | None = _option("graph_weighting", "ppmi or npmi.")
    graph_window: int | None = _option("graph_window", "words co-occur if they fit in a window of this many.")
    graph_min_count: int | None = _option("graph_min_count", "rarer words and pieces are left out of the graph.")
    graph_neighbours: int | None = _option("graph_neighbours", "how many of its heaviest edges each node keeps.")
    graph_shuffled: bool | None = _option("graph_shuffled", "a control, with the same edges between random nodes.")

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            if name in _CHOICES and value not in _CHOICES[name]:
                raise InputError(f"unknown --{name} {value!r}. Choose from: {', '.join(_CHOICES[name])}.")
            if name in _RANGES and not _RANGES[name][0] <= value <= _RANGES[name][1]:
                raise InputError(f"--{name} must be from {_RANGES[name][0]} to {_RANGES[name][1]:,}, not {value}.")

    def given(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) is not None}

    def settings(self, names: dict[str, Any]) -> dict[str, Any]:
        """Those of `names`, as the config spells them."""
        values = DEFAULTS | ({"self_weight": NPMI_SELF_WEIGHT} if self.graph_weighting == "npmi" else {}) | self.given()
        return {name.removeprefix("graph_") if name in OF_THE_GRAPH else name: values[name] for name in names}

    def require_same_as(self, source: str, config: dict[str, Any]) -> None:
        stored = config | {f"graph_{name}": value for name, value in config["vocabulary_graph"].items()}
        for name, value in self.given().items():
            if stored[name] != value:
                raise InputError(
                    f"{source} was grafted with --{name} {stored[name]}. Leave that out, or start from its base model."
                )
