"""A network learns which tasks the search should take out. Run it as `python learned_removals.py`."""

import numpy as np
import torch

import lightning_magnet as lm

TASKS, ROBOTS, SHIFT = 100, 10, 3.2
REMOVED = 12  # tasks in a removal
BATCH = 64  # removals for each call of the network


def tours(rng: np.random.Generator) -> lm.SchedulingProblem:
    """Robots visit places from one depot and are back by the end of their shifts, with the least travel."""
    return lm.SchedulingProblem(
        duration=[0] * TASKS,
        location=rng.random((TASKS, 2)),
        speed=[1] * ROBOTS,
        home=[rng.random(2)] * ROBOTS,
        return_home=True,
        shift_ends=[{"robot": robot, "time": SHIFT} for robot in range(ROBOTS)],
        objective={"travel": 1},
    )


def pair_features(result: lm.Result) -> torch.Tensor:
    """(tasks, tasks, 4): how a task stands to the one around which a removal is made."""
    start, robot = np.zeros(TASKS), np.zeros(TASKS, int)
    for row in result.rows:
        start[row["task"]], robot[row["task"]] = row["start"] / SHIFT, row["robot"]
    places = result.problem.location
    route_end = np.array([start[robot == each].max() for each in robot])
    apart = np.linalg.norm(places[:, None] - places, axis=2)
    columns = np.broadcast_arrays(apart, abs(start[:, None] - start), robot[:, None] == robot, route_end)
    return torch.tensor(np.stack(columns, 2), dtype=torch.float32)


def propose(network: torch.nn.Module, result: lm.Result) -> tuple[torch.Tensor, torch.Tensor]:
    """A batch of removals, each drawn task by task around a random one, and their log-probabilities."""
    scores = 10 * network(pair_features(result)[torch.randint(TASKS, (BATCH,))]).squeeze(2)
    order = (scores - torch.empty_like(scores).exponential_().log()).argsort(1, descending=True)
    ranked = scores.gather(1, order)
    log_probability = ranked - ranked.flip(1).logcumsumexp(1).flip(1)
    return order[:, :REMOVED], log_probability[:, :REMOVED].sum(1)


def train(steps: int, rng: np.random.Generator) -> torch.nn.Module:
    """REINFORCE, in which the removals of one plan are each other's baseline."""
    network = torch.nn.Sequential(torch.nn.Linear(4, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1))
    optimizer = torch.optim.Adam(network.parameters(), lr=0.003)
    for step in range(steps):
        if step % 20 == 0:
            search = lm.Search(tours(rng), seed=step)
        removals, log_probability = propose(network, search.current)
        trace = search.repair(removals)
        reward = torch.tensor(np.where(trace.accepted, trace.gain, 0))
        advantage = (reward - reward.mean()) / (reward.std() + 1e-6)
        optimizer.zero_grad()
        (-advantage * log_probability).mean().backward()
        optimizer.step()
        if reward.any():
            search.go_to(trace.result(int(reward.argmax())))
    return network


@torch.no_grad()
def search_with(network: torch.nn.Module, problem: lm.SchedulingProblem, batches: int) -> lm.Result:
    search = lm.Search(problem)
    for temperature in np.geomspace(1, 0.06, batches):
        search.repair(propose(network, search.current)[0], keep=True, temperature=temperature)
    return search.best


def main(steps: int = 300, problems: int = 30, batches: int = 20) -> dict[str, float]:
    """The mean travel on unseen problems, after the same number of iterations."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    untrained, trained = train(0, rng), train(steps, rng)
    unseen = [tours(rng) for _ in range(problems)]
    results = {
        "untrained network": [search_with(untrained, problem, batches) for problem in unseen],
        "trained network": [search_with(trained, problem, batches) for problem in unseen],
        "the search's own removals": [lm.Search(problem).run(batches * BATCH) for problem in unseen],
    }
    return {name: np.mean([result.objective for result in found]) for name, found in results.items()}


if __name__ == "__main__":
    for name, travel in main().items():
        print(f"{name}: {travel:.3f}")
