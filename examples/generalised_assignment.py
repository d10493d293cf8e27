"""A whole family from outside the package. Name it in a config as `family=generalised_assignment:FAMILY`.

Each job goes to one machine, where it has a cost and uses some of the capacity. The total cost is minimised.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch
from scipy.optimize import LinearConstraint, milp
from torch import Tensor, nn

import lightning_magnet as lm

Plan = dict[int, int]  # each job's machine


@dataclass(frozen=True, eq=False)
class Jobs:
    price: np.ndarray  # (jobs, machines)
    use: np.ndarray  # (jobs, machines)
    room: np.ndarray  # (machines,)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.price), len(self.room)

    def to_dict(self) -> dict[str, object]:
        return {key: value.tolist() for key, value in asdict(self).items()}


def check(problem: Jobs, plan: Plan) -> lm.Verdict:
    jobs, machines = list(plan), list(plan.values())
    load = np.bincount(machines, problem.use[jobs, machines], len(problem.room)) if plan else 0
    broken = [f"job {job} has no machine" for job in range(problem.shape[0]) if job not in plan]
    broken += [f"machine {machine} is overloaded" for machine in np.flatnonzero(load > problem.room)]
    return lm.Verdict(float(problem.price[jobs, machines].sum()), tuple(broken))


def from_rows(problem: Jobs, rows: Mapping[str, lm.Row]) -> Plan:
    return {int(row["job"]): int(row["machine"]) for row in rows.values()}


def draw(shape: tuple[int, int], rng: np.random.Generator) -> Jobs:
    use = rng.integers(5, 26, shape)
    return Jobs(rng.integers(10, 51, shape), use, np.ceil(1.1 * use.sum(0) / shape[1]))


def exact(problem: Jobs, options: lm.Options[Plan]) -> lm.Outcome[Plan]:
    jobs, machines = problem.shape
    once = LinearConstraint(np.kron(np.eye(jobs), np.ones(machines)), 1, 1)
    fits = LinearConstraint(np.tile(np.eye(machines), jobs) * problem.use.ravel(), ub=problem.room)
    limits = {"time_limit": options.deadline.remaining, "mip_rel_gap": 0}
    found = milp(problem.price.ravel(), constraints=[once, fits], integrality=1, bounds=(0, 1), options=limits)
    if found.x is None:
        return lm.Outcome(infeasible=found.status == 2)
    plan = dict(enumerate(found.x.reshape(jobs, machines).argmax(1).tolist()))
    return lm.Outcome(plan, bound=np.ceil(found.mip_dual_bound - 1e-6))


def by_preference(problem: Jobs, scores: np.ndarray) -> lm.Outcome[Plan]:
    """Take the pairs in order of score, where the job is still open and the machine has room."""
    plan: Plan = {}
    room = problem.room.copy()
    for job, machine in zip(*np.unravel_index(np.argsort(-scores, axis=None), scores.shape)):
        if job not in plan and problem.use[job, machine] <= room[machine]:
            plan[int(job)] = int(machine)
            room[machine] -= problem.use[job, machine]
    return lm.Outcome(plan if len(plan) == problem.shape[0] else None)


def features(problem: Jobs) -> Tensor:
    """(jobs, machines, 4): a pair's price and use, and how each compares with its job's least."""
    own = np.stack([problem.price / problem.price.mean(), problem.use / problem.use.mean()], -1)
    return torch.tensor(np.concatenate([own, own - own.min(1, keepdims=True)], -1), dtype=torch.float32)


class PairScorer(lm.Scorer):
    settings = ("hidden_size",)

    def __init__(self, config: lm.ModelConfig) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, config.hidden_size), nn.ReLU(), nn.Linear(config.hidden_size, 1))

    def forward(self, pairs: Tensor) -> Tensor:
        return self.layers(pairs)[..., 0].log_softmax(-1)


class PreferenceDecoder(lm.Decoder[Jobs, Plan]):
    def decode(self, model: lm.Model, draws: Sequence[lm.Draw[Jobs]], options: lm.Options) -> list[lm.Outcome[Plan]]:
        outcomes = []
        for each in draws:
            scores = model(features(each.problem).to(model.device)).cpu().numpy()
            noise = np.random.default_rng([options.seed, each.sample]).gumbel(size=scores.shape)
            outcomes.append(by_preference(each.problem, scores + noise * (each.sample > 0)))
        return outcomes


class CrossEntropy(lm.Loss[Jobs, Plan, list[tuple[Tensor, Tensor]]]):
    decoder = PreferenceDecoder()

    def collate(self, examples: Sequence[lm.Example], rng: np.random.Generator) -> list[tuple[Tensor, Tensor]]:
        return [(features(each.problem), torch.tensor(list(each.label.values()))) for each in examples]

    def forward(self, model: lm.Model, batch: list[tuple[Tensor, Tensor]], step: lm.Step) -> Tensor:
        return torch.stack([nn.functional.nll_loss(model(pairs), machines) for pairs, machines in batch]).mean()


FAMILY = lm.Family(
    name="generalised-assignment",
    rules=lm.Rules(
        problem_type=Jobs, size_names=("jobs", "machines"), objective_name="cost", maximise=False, check=check
    ),
    formats=lm.Formats(
        json_keys=("price", "use", "room"),
        from_dict=lambda fields: Jobs(**{key: np.array(value) for key, value in fields.items()}),
        plan_key="jobs",
        plan_layout=lm.Layout(required=("job", "machine")),
        plan_to_rows=lambda problem, plan: [{"job": job, "machine": plan[job]} for job in sorted(plan)],
        plan_from_rows=from_rows,
    ),
    generators={"uniform": lm.Generator(draw, (15, 4))},
    solvers=lambda: {
        "auto": lm.Solver(exact),
        "exact": lm.Solver(exact),
        "cheapest": lm.Solver(lambda problem, options: by_preference(problem, -problem.price)),
    },
    learning=lambda: lm.Learning(scorers={"pairs": lambda: PairScorer}, losses={"cross-entropy": CrossEntropy}),
    baselines=("cheapest",),
)
