"""What the demo's table shows, in a few sentences."""

import pandas as pd

from lightning_magnet.evaluation.measures import MEASURES

TRAINED = "magnet-gprgnn"
# The mean gap of that model, and its standard deviation, with continuous costs in Table 1 of the MAGNET paper.
PAPER_GAP, PAPER_SPREAD = 19, 7

_RIVALS = {
    "greedy": "greedy, a simple rule that the paper does not try",
    "learned (shipped model)": "magnet-plus, the network that comes with this package (the row 'learned')",
    "auto": "auto, the default solver",
}
_NEXT = """What to try next:
  magnet init                                              copies out the files below
  magnet solve examples/scheduling.xlsx --plot plan.html   plans a day for four robots, with no training
  magnet train experiments/magnet-gprgnn.yaml              trains this network on more problems
  magnet sweep sweeps/magnet.yaml                          searches for better settings for it"""


def closing_words(results: pd.DataFrame) -> str:
    """From the numbers of the demo's table "results"."""
    gaps = dict(zip(results["method"], results[MEASURES["gap"].heading]))
    gap = gaps[TRAINED]
    if abs(gap - PAPER_GAP) <= PAPER_SPREAD:
        verdict = "so this is the paper's own result, and nothing has gone wrong"
    elif gap < PAPER_GAP:
        verdict = "so this run did better than the paper's"
    else:
        verdict = "so this short run did worse than the paper's"
    rivals = {words: gaps[method] for method, words in _RIVALS.items() if method in gaps}
    better = [f"  {_percent(its):>6}  {words}" for words, its in rivals.items() if its < gap]
    lines = [
        f"The row {TRAINED} is the network that this demo trained: MAGNET, as its paper describes it.",
        f"On problems that it had not seen, its plans earn {_percent(gap)} less than the best ones. That is its gap.",
        f"The paper reports {PAPER_GAP} ± {PAPER_SPREAD}% for this network, {verdict}.",
        "",
        "These do better:" if better else "It did at least as well as greedy, magnet-plus and auto.",
        *better,
        "",
        _NEXT,
    ]
    return "\n".join(lines)


def _percent(gap: float) -> str:
    return f"{round(max(gap, 0.0), 3):.2g}%" if gap < 10 else f"{gap:.0f}%"
