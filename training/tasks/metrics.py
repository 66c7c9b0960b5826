"""The metrics of the eight tasks (El Boukkouri et al. 2022, section 5.2). Every score is a fraction."""

from collections import Counter
from collections.abc import Hashable, Sequence, Set
from statistics import fmean
from typing import Any

Scores = dict[str, Any]  # as the results' JSON files have them
Labelled = Set[tuple[Hashable, str]]  # (what is labelled, its label)

_MACRO = ("macro_f1", "macro_precision", "macro_recall")
METRICS_BESIDE = {
    "f1": ("f1", "precision", "recall", *_MACRO),
    "accuracy": ("accuracy", *_MACRO),
    "pearson": ("pearson", "spearman", "mse"),
}


def f1_scores(gold: Labelled, predicted: Labelled) -> Scores:
    """Precision, recall and F1 of exact matches: micro-averaged, macro-averaged and for each label."""
    golds, guesses, hits = (Counter(label for _, label in items) for items in (gold, predicted, gold & predicted))
    per_class = {
        label: {**_f1(hits[label], guesses[label], golds[label]), "support": golds[label]}
        for label in sorted(golds | guesses)
    }
    micro = _f1(hits.total(), len(predicted), len(gold))
    macro = {f"macro_{name}": fmean([row[name] for row in per_class.values()] or [0]) for name in micro}
    return {**micro, **macro, "per_class": per_class}


def accuracy_scores(gold: Sequence[str], predicted: Sequence[str]) -> Scores:
    scores = f1_scores(set(enumerate(gold)), set(enumerate(predicted)))
    # With one label an example, the micro-averages are all the accuracy.
    accuracy = scores.pop("recall")
    del scores["precision"], scores["f1"]
    return {"accuracy": accuracy, **scores}


def correlation_scores(gold: Sequence[float], predicted: Sequence[float]) -> Scores:
    """A correlation with a constant is undefined, and given as 0."""
    from scipy.stats import pearsonr, spearmanr

    varies = len(set(gold)) > 1 and len(set(predicted)) > 1
    return {
        "pearson": float(pearsonr(gold, predicted).statistic) if varies else 0.0,
        "spearman": float(spearmanr(gold, predicted).statistic) if varies else 0.0,
        "mse": fmean((a - b) ** 2 for a, b in zip(gold, predicted, strict=True)),
    }


def _f1(hits: int, guesses: int, golds: int) -> dict[str, float]:
    return {
        "precision": hits / max(guesses, 1),
        "recall": hits / max(golds, 1),
        "f1": 2 * hits / max(guesses + golds, 1),
    }
