import numpy as np
import pytest
import torch
from hypothesis import given
from pytest import approx
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall
from torch_geometric.nn import GATConv

import lightning_magnet as lm
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.family import SCHEDULING
from lightning_magnet.scheduling.learning.imitation import demonstrations
from lightning_magnet.scheduling.learning.schedulenet import HeteroAttention, Routes
from lightning_magnet.scheduling.learning.state_graph import FEATURES, RELATIONS, StateBuilder, StateGraph
from lightning_magnet.scheduling.learning.temporal import TemporalNetwork
from tests.scheduling.oracle import tiny_problems
from tests.support import scheduling


def schedulenet(**settings):
    torch.manual_seed(0)
    return Model(SCHEDULING, ModelConfig(name="schedulenet", hidden_size=4, heads=2, depth=4, **settings)).eval()


def state_of(problem, first=0, robot=1):
    network = TemporalNetwork(problem)
    network.place(first, robot)
    return StateBuilder(problem).state(network, robot, np.flatnonzero(network.robot < 0))


def test_the_updated_network_equals_one_recomputed_from_scratch():
    problem = scheduling((12, 3), seed=1)
    plan, network, tasks = lm.solve(problem).plan.by_start(), TemporalNetwork(problem), 12
    limit, last = network.constraints(), {}
    for step, (task, robot) in enumerate(zip(plan.task, plan.robot)):
        network.place(task, robot)
        limit[task, tasks + task], limit[tasks + task, task] = (
            problem.duration[task, robot],
            -problem.duration[task, robot],
        )
        edges = [(task, tasks + last[robot])] if robot in last else []
        for later in plan.task[step + 1 :]:
            edges.append(
                (later, task + tasks * (np.linalg.norm(problem.location[task] - problem.location[later]) <= 1))
            )
        for edge in edges:
            limit[edge] = min(limit[edge], 0)
        last[robot] = task
        assert network.consistent
        np.testing.assert_allclose(
            network.distance, floyd_warshall(csgraph_from_dense(limit, null_value=np.inf)), atol=1e-6
        )
    assert network.makespan == approx(plan.finish.max())


def test_the_network_notices_a_doomed_deadline():
    network = TemporalNetwork(lm.SchedulingProblem([[5], [1]], [[0, 0], [0, 0]], deadlines=[{"task": 1, "time": 4}]))
    assert network.consistent
    network.place(0, 0)
    assert not network.consistent


def test_the_fused_layer_equals_one_gatconv_per_relation():
    torch.manual_seed(0)
    graph, kinds = StateGraph.of([state_of(scheduling((6, 3)))]), list(FEATURES)
    graph = graph._replace(weight=0 * graph.weight)  # PyG's layer adds no edge weight to its messages
    layer = HeteroAttention(list(FEATURES.values()), width=3, heads=2, merge="cat")
    expected = [torch.zeros(len(nodes), 6) for nodes in graph.features]
    for at, (source, _, target) in enumerate(RELATIONS):
        a, b = kinds.index(source), kinds.index(target)
        sent = layer.send[a](graph.features[a]).split(6, 1)[[r[0] for r in RELATIONS[:at]].count(source)]
        wanted = layer.receive[b](graph.features[b]).split(2, 1)[[r[2] for r in RELATIONS[:at]].count(target)]
        conv = GATConv((6, 2), 3, heads=2, add_self_loops=False, bias=False)
        conv.lin_src.weight.data, conv.lin_dst.weight.data = (torch.eye(6), torch.eye(2).repeat_interleave(3, 0))
        conv.att_src.data, conv.att_dst.data = layer.attention[at][None], torch.full((1, 2, 3), 1 / 3)
        expected[b] += conv((sent, wanted), torch.stack([graph.source, graph.target])[:, graph.relation == at])
    torch.testing.assert_close(layer(graph.features, graph, Routes.of(graph)), expected)


@pytest.mark.parametrize("merge", ["cat cat cat avg", "cat cat avg avg", "cat avg avg avg", "avg avg avg avg"])
def test_values_ignore_the_batch_and_the_numbering(merge):
    scorer, problem = schedulenet(merge=merge.split()).scorer, scheduling((6, 3))
    plain = lm.SchedulingProblem(problem.duration, problem.location, 1)
    mirrored = lm.SchedulingProblem(problem.duration[::-1, ::-1], problem.location[::-1], 1)
    alone = scorer(StateGraph.of([state_of(plain)]))
    together = scorer(StateGraph.of([state_of(scheduling((9, 2))), state_of(mirrored, first=5)]))
    assert alone.std() > 0
    torch.testing.assert_close(together[8:].flip(0), alone, rtol=1e-4, atol=1e-4)


def test_the_experts_return_is_the_discounted_fall_in_makespan():
    problem = lm.SchedulingProblem([[3], [8]], waits=[{"task": 1, "after": 0}])
    first, second = demonstrations(lm.Example(problem, lm.solve(problem).plan), {0, 1})
    assert (first.discounted_return, second.discounted_return) == (approx(-1 - 0.99 * 10), approx(-10))


@given(tiny_problems())
def test_the_time_stepped_rollout_gives_a_checked_schedule_or_says_unknown(problem):
    result = lm.solve(problem, "learned", model=schedulenet(), samples=2)
    assert result.plan is not None or result.status == "unknown"
    assert result.plan is not None or np.isfinite(problem.deadline).any() or problem.waits


def test_the_shipped_model_beats_the_rule_and_is_indifferent_to_units():
    optimal = [
        result for seed in range(900, 930) if (result := lm.solve(scheduling(seed=seed), "exact")).plan is not None
    ]
    problems = [result.problem for result in optimal]

    def ratio(method, samples):
        found = lm.solve_many(problems, method, samples=samples)
        return np.mean([(each.objective or 2 * best.objective) / best.objective for each, best in zip(found, optimal)])

    assert ratio("learned", 64) < 1.02 and ratio("learned", 1) < ratio("dispatch", 1)
    hours, seconds = (
        lm.SchedulingProblem(problems[0].duration * unit, problems[0].location, 1) for unit in (0.25, 900)
    )
    assert lm.solve(hours, "learned").objective * 3600 == lm.solve(seconds, "learned").objective
