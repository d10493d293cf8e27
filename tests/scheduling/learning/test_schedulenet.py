import json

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
from lightning_magnet.scheduling.generators import like_robots
from lightning_magnet.scheduling.learning.imitation import demonstrations
from lightning_magnet.scheduling.learning.schedulenet.event_rollout import rollout
from lightning_magnet.scheduling.learning.schedulenet.network import EdgeEnds, HeteroAttention
from lightning_magnet.scheduling.learning.schedulenet.state_graph import FEATURES, RELATIONS, StateBuilder, StateGraph
from lightning_magnet.scheduling.learning.schedulenet.temporal import TemporalNetwork
from tests.scheduling.oracle import tiny_problems
from tests.support import ROOT, scheduling

PUBLISHED = ModelConfig()
OUR_EDGES = {"near_edges": True, "duration_edges": True}
PICKERS = ["mean-unplaced", "mean-startable", "least-startable"]
RULES = "lightning_magnet.scheduling.learning.priority_rules"


def schedulenet(**settings):
    torch.manual_seed(0)
    return Model(SCHEDULING, ModelConfig(name="schedulenet", hidden_size=4, heads=2, depth=4, **settings)).eval()


def state_of(problem, config=PUBLISHED, first=0, robot=1):
    network = TemporalNetwork(problem)
    network.place(first, robot)
    return StateBuilder(problem, config).state(network, robot, np.flatnonzero(network.robot < 0))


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


def test_the_network_notices_a_doomed_deadline():
    network = TemporalNetwork(lm.SchedulingProblem([[5], [1]], [[0, 0], [0, 0]], deadlines=[{"task": 1, "time": 4}]))
    assert network.consistent
    network.place(0, 0)
    assert not network.consistent


def test_the_fused_layer_equals_one_gatconv_per_relation():
    torch.manual_seed(0)
    graph, kinds = StateGraph.of([state_of(scheduling((6, 3)), ModelConfig(**OUR_EDGES))]), list(FEATURES)
    graph = graph._replace(weight=0 * graph.weight)  # PyG's layer adds no edge weight to its messages
    layer = HeteroAttention(RELATIONS, list(FEATURES.values()), width=3, heads=2, merge="cat")
    expected = [torch.zeros(len(nodes), 6) for nodes in graph.features]
    for at, (source, _, target) in enumerate(RELATIONS):
        a, b = kinds.index(source), kinds.index(target)
        sent = layer.send[a](graph.features[a]).split(6, 1)[[r[0] for r in RELATIONS[:at]].count(source)]
        wanted = layer.receive[b](graph.features[b]).split(2, 1)[[r[2] for r in RELATIONS[:at]].count(target)]
        conv = GATConv((6, 2), 3, heads=2, add_self_loops=False, bias=False)
        conv.lin_src.weight.data, conv.lin_dst.weight.data = (torch.eye(6), torch.eye(2).repeat_interleave(3, 0))
        conv.att_src.data, conv.att_dst.data = layer.attention[at][None], torch.full((1, 2, 3), 1 / 3)
        expected[b] += conv((sent, wanted), torch.stack([graph.source, graph.target])[:, graph.relation == at])
    torch.testing.assert_close(layer(graph.features, graph, EdgeEnds.of(graph, RELATIONS)), expected)


@pytest.mark.parametrize("merge", ["cat cat cat avg", "cat cat avg avg", "cat avg avg avg", "avg avg avg avg"])
def test_values_ignore_the_batch_and_the_numbering(merge):
    model, problem = schedulenet(merge=merge.split(), **OUR_EDGES), scheduling((6, 3))
    scorer, config = model.scorer, model.config
    plain = lm.SchedulingProblem(problem.duration, problem.location, 1)
    mirrored = lm.SchedulingProblem(problem.duration[::-1, ::-1], problem.location[::-1], 1)
    alone = scorer(StateGraph.of([state_of(plain, config)]))
    together = scorer(StateGraph.of([state_of(scheduling((9, 2)), config), state_of(mirrored, config, first=5)]))
    assert alone.std() > 0
    torch.testing.assert_close(together[8:].flip(0), alone, rtol=1e-4, atol=1e-4)


def test_the_experts_return_is_the_discounted_fall_in_makespan():
    problem = lm.SchedulingProblem([[3], [8]], waits=[{"task": 1, "after": 0}])
    first, second = demonstrations(lm.Example(problem, lm.solve(problem).plan), {0, 1}, PUBLISHED)
    assert (first.discounted_return, second.discounted_return) == (approx(-1 - 0.99 * 10), approx(-10))


@given(tiny_problems())
def test_the_time_stepped_rollout_gives_a_checked_schedule_or_says_unknown(problem):
    result = lm.solve(problem, "learned", model=schedulenet(robot_pickers=PICKERS, **OUR_EDGES), samples=2)
    assert result.plan is not None or result.status == "unknown"
    assert result.plan is not None or np.isfinite(problem.deadline).any() or problem.waits


@pytest.mark.parametrize(("startable_only", "candidates"), [(False, 3), (True, 2)])
def test_the_experts_task_is_compared_with_the_unplaced_or_the_startable(startable_only, candidates):
    problem = lm.SchedulingProblem([[3], [8], [2]], waits=[{"task": 1, "after": 0}])
    example = lm.Example(problem, lm.solve(problem).plan)
    (first,) = demonstrations(example, {0}, ModelConfig(startable_only=startable_only))
    assert len(first.state.features[-1]) == candidates


def test_a_near_edge_is_negative_from_a_task_that_cannot_wait_for_its_neighbour():
    location = [[9, 9], [0, 0], [0, 1], [5, 5]]
    problem = lm.SchedulingProblem([[1, 1], [5, 5], [2, 2], [1, 1]], location, 1, [{"task": 2, "time": 4}])
    state = state_of(problem, ModelConfig(near_edges=True))
    near = state.edges[0] == RELATIONS.index(("task", "near", "task"))
    assert state.edges[1:, near].T.tolist() == [[1, 2], [2, 1]]
    assert np.sign(state.weights[near]).tolist() == [1, -1]


@pytest.mark.parametrize(("picker", "robot"), list(zip(PICKERS, range(3))))
def test_each_picker_gives_the_first_turn_to_its_own_robot(picker, robot):
    problem = lm.SchedulingProblem([[5, 3, 1], [5, 3, 9], [1, 9, 9]], waits=[{"task": 2, "after": 0}])
    assert next(rollout(problem, picker)).robot == robot


def test_several_pickers_give_the_best_of_their_schedules():
    problems = [scheduling((8, 3), seed) for seed in range(8)]

    def makespans(pickers):
        results = lm.solve_many(problems, "learned", model=schedulenet(robot_pickers=pickers))
        return [result.objective or np.inf for result in results]

    alone = [makespans([picker]) for picker in PICKERS]
    assert makespans(PICKERS) == np.min(alone, 0).tolist() != alone[0]


def test_only_the_safe_rule_leaves_room_for_an_urgent_neighbour():
    problem = lm.SchedulingProblem(
        duration=[[3], [4], [1]] * np.ones(2),
        location=[[0, 0], [5, 5], [0, 0]],
        deadlines=[{"task": 2, "time": 2}],
        releases=[{"task": 2, "time": 1}],
        available=[{"robot": 1, "time": 1}],
    )
    assert lm.solve(problem, f"{RULES}:MOST_URGENT").plan is None
    assert lm.solve(problem, f"{RULES}:MOST_URGENT_SAFE").objective == 5


def test_like_robots_take_the_same_time_and_exclude_each_other_at_one_place_only():
    problem = like_robots((40, 3), np.random.default_rng(0))
    assert not np.ptp(problem.duration, axis=1).any() and len(np.unique(problem.location, axis=0)) == 5
    assert problem.near(0, np.arange(40)).tolist() == (problem.location == problem.location[0]).all(1).tolist()


def test_a_model_of_version_1_gives_the_schedules_that_it_gave():
    folder = ROOT / "tests" / "fixtures" / "v1" / "schedulenet"
    for case in json.loads((folder / "schedules.json").read_text()):
        problem = scheduling(tuple(case["shape"]), case["seed"])
        plan = lm.solve(problem, "learned", model=folder, samples=case["samples"]).plan
        by_task = plan.task.argsort()
        assert (plan.robot[by_task].tolist(), plan.start[by_task].tolist()) == (case["robot"], case["start"])
