"""The rates of the parts that a graft adds."""

from dataclasses import dataclass

from ..options import option


@dataclass(kw_only=True)
class RateOptions:
    injection_learning_rate: float | None = option(
        None, "For the injection modules. Default: set by the model's width."
    )
    graph_learning_rate: float = option(3e-3, "For the graph network of VGCN-BERT.")
