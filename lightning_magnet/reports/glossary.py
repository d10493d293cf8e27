"""What the columns of a report's tables mean, and the methods that are built in."""

from collections.abc import Iterable

_COLUMNS = {
    "objective": "the value of a plan, such as its expected reward or its makespan",
    "gap (%)": "how much worse a plan is than the value that it is measured against, as a share of that value",
    "validation gap (%)": "the gap on the problems that choose the best model; it is not trained on them",
    "test gap (%)": "the gap on problems that had no part in training or choosing the model",
    "gap change (points)": "the gap of the variant, less that of the one that it is compared with",
    "excess missed reward (%)": "how much more reward a plan misses than the best plan does, as a share of the latter",
    "certified gap (%)": "the most by which a plan can be worse than the optimum, by the method's own bound",
    "certified, of the missed reward (%)": "the most of its missed reward that a better plan could save, by that bound",
    "proved (%)": "the share of plans that were proved optimal",
    "solved (%)": "the share of problems for which the method found a plan",
    "makespan": "the time until all is done",
    "travel": "the robots' time on the way, in all",
    "lateness": "the time by which tasks pass their soft deadlines, in all",
    "value dropped": "what the optional tasks that were left out are worth",
    "prizes dropped": "what the optional tasks that were left out are worth",
    "changes of plan": "how often a planned task was moved, reordered or left out by the next plan",
    "decision steps": "the decisions that a network took to build one plan",
    "time (ms)": "the time to plan one problem, in milliseconds",
    "scoring time (ms)": "the part of that time which the network took",
    "time per decision (ms)": "the time that a live fleet took to answer one event",
    "sd of seed means": "the standard deviation of the mean, between trainings that differ only in their seed",
    "measured against": (
        "what the gaps are taken from, and for how many problems. An optimum is proved best, an incumbent is the "
        "plan that came with the problem or else the best that a solver found, and a bound is a value that no plan "
        "can beat"
    ),
    "difference (points)": "the method's gap less the baseline's, in percentage points; under 0 is better",
    "difference": "the method's mean less the baseline's",
    "p (paired t)": "the chance of a mean difference this large if the two methods were equally good",
    "p (Wilcoxon)": "the same from the ranks of the differences, which a few extreme problems cannot sway",
    "win rate (%)": "how often the method beats the baseline",
    "wins / ties / losses": "the problems on which it is better than the baseline, as good, and worse",
    "trial": "one training of a sweep, with its own settings",
}
_METHODS = {
    "greedy": "takes the attempt that adds most reward for its cost, again and again",
    "quiz": "the MAGNET paper's greedy rule, in which each agent chooses without regard to the others",
    "search": "local search from the greedy plan",
    "dispatch": "a rule that gives out the tasks one by one, with no search",
    "edf": "earliest deadline first",
    "rule": "idle robots take the tasks of most value for their time",
    "nearest": "the nearest idle robot goes, to urgent tasks first",
    "auto": "the default method, which searches, and which you need not train",
    "learned (shipped model)": "the trained network that comes with the package",
    "random scores": "the network's decoder, given random scores; a network that has learned anything beats it",
    "exact": "a solver that can prove a plan optimal",
    "labels": "the plans that were made for the dataset, with the time that they took then",
}


def definitions(headings: Iterable[str], methods: Iterable[str]) -> dict[str, str]:
    """Of those that have one. A method such as "exact (highs, labels)" is known by its first word and its last."""
    found = {heading: _COLUMNS[heading] for heading in headings if heading in _COLUMNS}
    for method in methods:
        names = [method, method.partition(" (")[0].partition(",")[0], *["labels"] * method.endswith("labels)")]
        found |= {name: _METHODS[name] for name in names if name in _METHODS}
    return found
