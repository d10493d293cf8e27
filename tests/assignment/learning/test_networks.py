import numpy as np
import pytest
import torch
from hypothesis import given
from pytest import approx
from torch_geometric.utils import scatter

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.assignment.generators import unit_cost
from lightning_magnet.assignment.learning.bipartite import node_features
from lightning_magnet.assignment.learning.decoding import choose
from lightning_magnet.assignment.learning.grid import PairGrid
from lightning_magnet.assignment.learning.inputs.expansion import Expansion
from lightning_magnet.assignment.learning.layers import bipartite_graph
from lightning_magnet.assignment.learning.layers.backbones import BACKBONES
from lightning_magnet.assignment.learning.layers.line_graph import Nodes, explicit_line_graph
from lightning_magnet.assignment.learning.layers.pooling import Incidence
from lightning_magnet.assignment.learning.pairs import OpenPairs
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.stored.models import model_for
from tests.assignment.oracle import tiny_problems
from tests.support import assignment

PUBLISHED = [(name, backbone) for name in ("magnet", "dot", "concat") for backbone in BACKBONES] + [("glan", "gcn")]
MIXED = [assignment("spatial", (4, 9)), assignment(shape=(6, 5)), assignment("discrete", (2, 7))]


def build(name="magnet", backbone="gprgnn", **settings):
    torch.manual_seed(0)
    return Model(
        ASSIGNMENT,
        ModelConfig(name=name, backbone=backbone, **{"hidden_size": 16, "depth": 3, "alpha": 0.3} | settings),
    ).eval()


def grid_of(problems):
    grid = PairGrid.of([Expansion.of(problem) for problem in problems], [[5]] * len(problems))
    return PairGrid._make(
        part.double() if torch.is_tensor(part) and part.is_floating_point() else part for part in grid
    )


def logits_of(model, problems):
    return model.double().scorer(grid_of(problems)).logits


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("pruning_factor", [None, 0.7])
def test_tuned_path_equals_pygs_layers_in_values_and_gradients(backbone, pruning_factor):
    found = []
    for explicit in (False, True):
        model = build(backbone=backbone, explicit=explicit, pruning_factor=pruning_factor, dropout=0.3)
        logits = logits_of(model, MIXED)
        logits[logits.isfinite()].sin().sum().backward()
        found.append([logits, *(weight.grad for weight in model.parameters())])
    torch.testing.assert_close(*found, rtol=1e-8, atol=1e-9)


def scores_and_gradients(model, grid):
    logits = model.scorer(grid).logits
    return [logits, *torch.autograd.grad(logits[logits.isfinite()].sin().sum(), list(model.parameters()))]


@pytest.mark.parametrize("backbone", ["gcn", "gprgnn"])
@pytest.mark.parametrize("pruning_factor", [None, 0.7])
def test_the_kernel_for_32_bits_equals_pygs_layers_too(backbone, pruning_factor):
    grid = PairGrid.of([Expansion.of(problem) for problem in MIXED])
    models = (build(backbone=backbone, explicit=each, pruning_factor=pruning_factor) for each in (False, True))
    torch.testing.assert_close(*(scores_and_gradients(model, grid) for model in models), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("nodes_for_powers", [0, 200])
def test_adjacency_matrices_equal_pygs_layers_on_the_bipartite_edges(backbone, nodes_for_powers, monkeypatch):
    monkeypatch.setattr(bipartite_graph, "_NODES_FOR_POWERS", nodes_for_powers)
    model = build("dot", backbone, dropout=0.3).double()
    on_matrices = scores_and_gradients(model, grid_of(MIXED))
    model.scorer.needs_edges = True
    torch.testing.assert_close(on_matrices, scores_and_gradients(model, grid_of(MIXED)))


def test_concat_scores_a_pair_by_its_layers_on_the_two_joined_embeddings():
    scorer = build("concat").scorer.double()
    for weight in scorer.factors[0].parameters():
        torch.nn.init.normal_(weight)
    copies, tasks = torch.randn(2, 5, 16).double() + 3, torch.randn(2, 4, 16).double()
    joined = torch.cat(torch.broadcast_tensors(copies[:, :, None], tasks[:, None]), -1)
    left, right = scorer.factors(joined).chunk(2, -1)
    torch.testing.assert_close(scorer.score(copies, tasks), scorer.head(left * right)[..., 0])


def test_glan_equals_its_updates_written_out_for_each_edge():
    scorer, grid = build("glan", depth=2).scorer.double(), grid_of(MIXED[:1])

    def attended(attention, values):
        return values * attention.gate(torch.cat([values.amax(0), values.amin(0), values.mean(0)])).sigmoid()

    copy, task = grid.live[0].nonzero().T
    edges = scorer.edge_encoder(torch.stack([grid.probability[0, copy, task], grid.cost[0, copy, task]], 1))
    nodes, task = scorer.node_encoder(node_features(grid)[0]), task + grid.live.shape[1]
    sender, receiver = torch.cat([copy, task]), torch.cat([task, copy])
    for layer in scorer.edge_updates:
        scaled = attended(layer.node_attention, nodes)
        edges = edges + layer.update(torch.cat([scaled[copy], scaled[task], attended(layer.edge_attention, edges)], 1))
        update = scorer.node_updates[0]
        weight = update.neighbour_weight(torch.cat([scaled[receiver], scaled[sender]], 1)).sigmoid()
        messages = update.encode(torch.cat([edges.repeat(2, 1), weight * scaled[sender]], 1))
        heard = scatter(messages, receiver, dim_size=len(nodes), reduce="mean")
        nodes = nodes + update.combine(torch.cat([heard, scaled], 1))
    torch.testing.assert_close(scorer(grid).logits[grid.live], scorer.head(edges)[:, 0])


def test_dropout_at_inference_keeps_its_share_independently():
    grid = grid_of([assignment(shape=(30, 30))])
    first, second = (grid.dropout(torch.ones(*grid.live.shape, 32), 0.3)[0] for _ in range(2))
    assert first.unique().tolist() == approx([0, 1 / 0.7])
    for other in (second, *(first.roll(1, axis) for axis in range(3))):
        assert float(((first > 0) & (other > 0)).float().mean()) == approx(0.7**2, abs=0.01)


def test_a_small_problem_is_scored_on_one_thread_and_the_setting_is_restored():
    model, seen, usual = build(), [], torch.get_num_threads()
    model.scorer.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    torch.set_num_threads(2)
    try:
        for shape, threads in (((5, 5), 2), ((100, 100), 2), ((100, 100), 1)):
            lm.solve(assignment(shape=shape), "learned", model=model, threads=threads)
        assert [*seen, torch.get_num_threads()] == [1, 2, 1, 2]
    finally:
        torch.set_num_threads(usual)


def test_explicit_line_graph_is_the_definition():
    grid = grid_of(MIXED[:1])
    graph, tasks = explicit_line_graph(Nodes(grid.live, None, grid.capacity, grid.reward)), grid.live.shape[2]
    pairs = grid.live[0].nonzero().tolist()
    expected = {
        (a * tasks + b, c * tasks + d): float(grid.capacity[0, a] if a == c else grid.reward[0, b])
        for a, b in pairs
        for c, d in pairs
        if (a == c) != (b == d)
    }
    assert dict(zip(map(tuple, graph.edges.T.tolist()), graph.weights.tolist())) == expected


@pytest.mark.parametrize(("name", "backbone"), PUBLISHED)
def test_a_batch_gives_what_its_problems_give_alone(name, backbone):
    for pruning_factor in (None, 0.6) if name == "magnet" else (None,):
        model = build(name, backbone, dropout=0.4, pruning_factor=pruning_factor)
        for problem, together in zip(MIXED, logits_of(model, MIXED)):
            (alone,) = logits_of(model, [problem])
            torch.testing.assert_close(together[: len(alone), : alone.shape[1]], alone)


def renumbered(problem, agents, tasks):
    both = np.ix_(agents, tasks)
    return lm.AssignmentProblem(
        problem.capacity[agents], problem.reward[tasks], problem.probability[both], problem.cost[both]
    )


@pytest.mark.parametrize(("name", "backbone"), PUBLISHED)
def test_renumbering_only_renumbers_the_scores(name, backbone):
    problem, agents, tasks = MIXED[1], [3, 0, 5, 1, 4, 2], [4, 2, 0, 1, 3]
    before, after = (
        logits_of(build(name, backbone), [each])[0][np.searchsorted(Expansion.of(each).agent, range(6))]
        for each in (problem, renumbered(problem, agents, tasks))
    )
    assert before.std() > 1e-6
    torch.testing.assert_close(before[agents][:, tasks], after)


def test_pruning_keeps_the_published_number_of_tasks():
    logits = logits_of(build(pruning_factor=0.5, depth=2), [assignment(shape=(3, 10))])
    assert (logits.isfinite().sum(2) == 3).all()  # ceil(10 * 0.5 / 2)


def test_expansion_keeps_every_attempt_of_the_label():
    problem = assignment(shape=(8, 4))
    expansion, plan = Expansion.of(problem), lm.solve(problem).plan
    assert np.bincount(expansion.agent).tolist() == (problem.capacity // problem.cost.min(1)).tolist()
    labels, graph = expansion.labels(plan), PairGraph.of(problem)
    assert labels.sum(1).max() == 1 and labels.sum() == plan.attempts.sum()
    assert graph.plan(choose(expansion, graph, np.where(labels, 1, -np.inf))).counts() == plan.counts()


def test_without_probabilities_there_are_no_copies_and_no_repeats():
    problem = lm.AssignmentProblem([2.5], [1, 2, 3], cost=[[1, 1, 2]])
    expansion, graph = Expansion.of(problem), PairGraph.of(problem)
    assert expansion.shape == (1, 3)
    assert choose(expansion, graph, np.array([[3.0, 1, 2]])).tolist() == [1, 1, 0]


@pytest.mark.parametrize("name", ["magnet", "concat", "glan", "magnet-plus"])
@given(tiny_problems())
def test_any_scores_decode_to_a_feasible_plan(name, problem):
    assert lm.check(problem, lm.solve(problem, "learned", model=build(name, depth=1, dropout=0.5))).feasible


@pytest.mark.parametrize(("name", "backbone"), [*PUBLISHED, ("magnet-plus", "gcn")])
def test_empty_problems_decode(name, backbone):
    empty = [lm.AssignmentProblem([], [1]), lm.AssignmentProblem([1], []), lm.AssignmentProblem([0], [1], [[0.5]])]
    assert [lm.solve(problem, "learned", model=build(name, backbone)).objective for problem in empty] == [0, 0, 0]


def test_another_pyg_layer_runs_on_the_explicit_graph_only():
    model = build(backbone="torch_geometric.nn:GraphConv", explicit=True)
    assert lm.solve(MIXED[0], "learned", model=model).objective > 0
    with pytest.raises(lm.InputError, match="explicit=true"):
        Model(ASSIGNMENT, model.config.changed(explicit=False))


@pytest.mark.parametrize("kind", ASSIGNMENT.generators)
def test_the_shipped_model_halves_greedys_gap(kind):
    problems = [assignment(kind, ASSIGNMENT.generators[kind].shape, seed) for seed in range(900, 908)]
    best, learned, greedy = (
        sum(r.objective for r in lm.solve_many(problems, m)) for m in ("auto", "learned", "greedy")
    )
    assert best - learned < (best - greedy) / 2


def test_the_shipped_model_is_indifferent_to_order_and_gains_from_samples():
    problem = assignment("correlated", (12, 12))
    once = lm.solve(problem, "learned").objective
    assert lm.solve(renumbered(problem, np.arange(12)[::-1], np.roll(np.arange(12), 5)), "learned").objective == approx(
        once
    )
    assert lm.solve(problem, "learned", samples=16).objective >= once


def test_pruned_magnet_plus_does_less_work_and_still_beats_greedy():
    problem, rows = assignment(shape=(40, 40)), []
    model = model_for(ASSIGNMENT, None).with_settings(pruning_factor=0.5, candidates=None)
    model.scorer.layers[-1].register_forward_hook(lambda layer, inputs, output: rows.append(len(inputs[0])))
    assert lm.solve(problem, "learned", model=model).objective > lm.solve(problem, "greedy").objective
    assert rows[0] < 1600 / 3


def test_weights_stored_before_the_last_inputs_were_added_score_as_they_did():
    """The sum is what version 1 gives with these weights."""
    model = build("magnet-plus", depth=3)
    older = {"encoder.weight": 11} | {f"layers.{at}.implied.weight": 14 for at in range(3)}
    stored = {}
    for name, weight in model.scorer.state_dict().items():
        shape = (len(weight), older[name]) if name in older else weight.shape
        stored[name] = torch.from_numpy(np.random.default_rng(list(name.encode())).normal(0, 0.3, shape)).float()
    model.scorer.load_state_dict(stored)
    graph = PairGraph.of(assignment("spatial", (6, 9)))
    logits = model.scorer(OpenPairs.of(graph, graph.no_attempts())).logits[-1].detach()
    assert float(logits.sin().sum()) == approx(62.7439, rel=1e-4)


def test_pooling_and_spreading_match_plain_indexing_in_values_and_gradients():
    agent = torch.tensor([0, 0, 2, 2, 2])
    task = torch.tensor([1, 3, 0, 1, 3])
    incidence = Incidence.of(agent, task, agents=3, tasks=5)
    ends = torch.zeros(8, 5)
    ends[agent, range(5)] = ends[3 + task, range(5)] = 1
    weight = torch.rand(5)
    values = torch.rand(5, 4, requires_grad=True)
    fused = incidence.spread(incidence.pool(values, weight).sin())
    plain = ends.T @ (ends @ (values * weight[:, None])).sin()
    gradients = [torch.autograd.grad(each.square().sum(), values)[0] for each in (fused, plain)]
    torch.testing.assert_close((fused, gradients[0]), (plain, gradients[1]))


def test_candidates_keep_each_agents_and_each_tasks_best_pair_and_few_others():
    problem = assignment("unit-cost", (60, 120))
    graph = PairGraph.of(problem)
    pairs = OpenPairs.of(graph, graph.no_attempts(), candidates=2)
    kept = set(zip(pairs.agent.tolist(), pairs.task.tolist()))
    assert kept >= set(enumerate((problem.probability * problem.reward).argmax(1)))
    assert kept >= set(zip(problem.probability.argmax(0), range(120)))
    assert len(kept) <= 2 * 6 * 60 + 2 * 120


def test_the_shipped_model_halves_greedys_excess_where_success_is_nearly_certain():
    problem = unit_cost((100, 200), np.random.default_rng(0), capacity=2)
    best, learned, greedy = (lm.solve(problem, method).objective for method in ("auto", "learned", "greedy"))
    assert best - learned < (best - greedy) / 2


@pytest.mark.parametrize(("agents", "tasks", "kinds"), [(6, 4, 1), (20, 20, 1), (30, 20, 3)])
def test_the_shipped_model_spreads_a_fleet_of_like_agents(agents, tasks, kinds):
    rng = np.random.default_rng(agents)
    probability = rng.uniform(0.2, 0.9, (kinds, tasks))[np.arange(agents) % kinds]
    problem = lm.AssignmentProblem(capacity=[2] * agents, reward=rng.uniform(1, 100, tasks), probability=probability)
    assert lm.solve(problem, "learned").missed < 1.1 * lm.solve(problem, "greedy").missed


def test_a_lower_commit_logit_takes_fewer_rounds():
    rounds = []
    for logit in (0, 100):
        model = model_for(ASSIGNMENT, None).with_settings(commit_logit=logit)
        model.scorer.register_forward_hook(lambda *_, logit=logit: rounds.append(logit))
        lm.solve(assignment(shape=(10, 10)), "learned", model=model)
    assert 2 * rounds.count(0) < rounds.count(100)


def test_training_candidates_take_the_place_of_candidates_in_the_loss():
    problem = assignment(shape=(20, 30))
    examples = [lm.Example(problem, lm.solve(problem, "greedy").plan)]
    few, overridden, many = (
        len(lm.PlannerModule("magnet-plus", **settings).loss.collate(examples, np.random.default_rng(0)).labels)
        for settings in ({"candidates": 2}, {"candidates": 20, "training_candidates": 2}, {"candidates": 20})
    )
    assert few == overridden < many
