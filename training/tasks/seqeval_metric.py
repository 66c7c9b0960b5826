"""seqeval as an `evaluate` metric that needs no network, unlike `evaluate.load("seqeval")`."""

import datasets
import evaluate
from seqeval.metrics import f1_score
from seqeval.scheme import IOB2


class Seqeval(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        tags = datasets.List(datasets.Value("string"))
        return evaluate.MetricInfo(
            description="Entity F1 over IOB2 word tags, in seqeval's strict mode.",
            citation="",
            features=datasets.Features({"predictions": tags, "references": tags}),
        )

    def _compute(self, predictions: list[list[str]], references: list[list[str]]) -> dict[str, float]:
        if all(tag == "O" for tags in (*predictions, *references) for tag in tags):
            return {"f1": 0.0}
        return {"f1": float(f1_score(list(references), list(predictions), mode="strict", scheme=IOB2, zero_division=0))}
