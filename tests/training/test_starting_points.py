"""Settings that meet what is already there: stored weights, problems that are brought, and a family's parts."""

import dataclasses
import json

import numpy as np
import pytest
import torch

import lightning_magnet as lm
from lightning_magnet.core.plugins import path_of
from lightning_magnet.core.provenance import code_digest
from lightning_magnet.learning.stored.models import load_model
from lightning_magnet.scheduling.learning.plus.network import ScheduleNetPlus
from lightning_magnet.training.config import load_config
from lightning_magnet.training.modules import build_module
from tests.support import ROOT, assignment, experiment, scheduling

STORED = ROOT / "tests" / "fixtures" / "v1-release-0.2.0" / "magnet-plus-run"


@pytest.mark.parametrize("source", [STORED, STORED / "checkpoints" / "last.ckpt", "shipped:magnet-plus"])
@pytest.mark.parametrize("file", [experiment("magnet-plus"), None])
def test_start_from_brings_its_shape_and_its_weights(source, file):
    model = build_module(load_config(file, {"start_from": source})).model
    torch.testing.assert_close(model.state_dict(), load_model(source, "cpu").state_dict())


def test_a_shape_that_is_given_beside_start_from_is_refused_by_its_key():
    with pytest.raises(lm.InputError, match=r"has model\.depth=1, not 3\."):
        build_module(load_config(experiment("magnet-plus"), {"start_from": STORED, "model.depth": 3}))
    with pytest.raises(lm.InputError, match=r"model\.name=magnet-plus, not glan"):
        build_module(load_config(experiment("glan"), {"start_from": STORED}))
    with pytest.raises(lm.InputError, match=r"model\.name=pricer, not glan"):
        build_module(load_config(experiment("glan"), "start_from=shipped:pricer"))
    with pytest.raises(lm.InputError, match="Did you mean 'pricer'"):
        load_config(None, "start_from=shipped:prices")


class Unmasked(ScheduleNetPlus):
    """Gives every illegal move a logit of `options.illegal`."""

    def __init__(self, config):
        super().__init__(config)
        self.illegal = config.options["illegal"]

    def forward(self, graph):
        return super().forward(graph).masked_fill(~graph.allowed, self.illegal)


@pytest.mark.parametrize("objective", ["policy-gradient", "self-labelling", "imitation"])
def test_what_a_scorer_gives_to_illegal_moves_changes_no_loss_and_no_gradient(objective):
    problem = scheduling((6, 2))
    examples = [lm.Example(problem, lm.solve(problem, "edf").plan or lm.solve(problem).plan)]

    def loss_and_gradient(illegal):
        module = lm.PlannerModule(
            Unmasked, family="scheduling", objective=objective, seed=0, options={"illegal": illegal}
        )
        batch = module.loss.collate(examples, np.random.default_rng(0))
        loss = module.loss(module.model, batch, lm.Step(np.random.default_rng(0)))
        return loss, torch.autograd.grad(loss, module.model.scorer.head[0].weight)

    torch.testing.assert_close(loss_and_gradient(50.0), loss_and_gradient(-torch.inf))


@pytest.fixture
def brought(tmp_path):
    (tmp_path / "problems").mkdir()
    for seed in range(14):
        (tmp_path / "problems" / f"{seed}.json").write_text(json.dumps(assignment(seed=seed).to_dict()))
    return tmp_path / "problems"


def test_problems_that_are_brought_for_an_evaluation_are_all_scored(brought, tmp_path):
    data = {"source": brought, "root": tmp_path}
    assert lm.evaluate(STORED, data=data, output=tmp_path / "all").records["problem"].nunique() == 14
    halved = lm.evaluate(STORED, data=data | {"split": [0.5, 0, 0.5]}, output=tmp_path / "half")
    assert halved.records["problem"].nunique() == 7


@pytest.mark.parametrize("key", ["data.size=5", "data.problems=[scarce]"])
def test_a_key_of_generated_problems_is_refused_beside_a_source(brought, key):
    source = f"data.source={brought}"
    assert load_config(experiment("glan"), source).data.source == str(brought)  # the file's own size gives way
    with pytest.raises(lm.InputError, match="is for generated problems"):
        load_config(experiment("glan"), source, key)
    with pytest.raises(lm.InputError, match=r"data\.size is for generated problems"):
        lm.evaluate("greedy", source, "data.size=5")
    with pytest.raises(lm.InputError, match=r"data\.size is for generated problems"):
        lm.ProblemDataModule(source=brought, size=5)


def test_a_method_that_sees_the_whole_day_is_marked_beside_one_that_does_not(tmp_path):
    run = STORED.with_name("pricer-run")
    report = lm.evaluate(run, data={"root": tmp_path}, output=tmp_path / "evaluation")
    for name in ("results", "paired"):
        marks = report.table(name).set_index("method")["sees the future"]
        assert (marks[str(run)], marks["dispatch"]) == ("no", "yes")


def by_deadline(problem, options):
    return lm.Outcome(lm.solve(problem, "edf").plan)


VARIANT = dataclasses.replace(lm.SCHEDULING, solvers=lambda: {"only": lm.Solver(by_deadline)}, baselines=("only",))


def test_a_variant_of_a_family_is_used_only_where_it_is_named(tmp_path):
    assert lm.solve(scheduling((4, 2)), "edf").family is lm.SCHEDULING
    data = {"size": 5, "problems": ["job-shop:3x2"], "solver": "only", "root": tmp_path, "workers": 1}
    records = lm.evaluate(family=VARIANT, data=data, output=tmp_path / "evaluation").records
    assert len(records.query("method == 'only'")) == 1 and "dispatch" not in set(records["method"])
    with pytest.raises(lm.InputError, match="give your family a subclass"):
        dataclasses.replace(lm.SCHEDULING, rules=dataclasses.replace(lm.SCHEDULING.rules, maximise=True))


def test_a_notebooks_dataclass_with_slots_counts_by_its_values():
    @dataclasses.dataclass(slots=True)
    class Options:
        scale: float

    options = Options(1.0)

    def rule():
        return options.scale

    before = code_digest(path_of(rule))
    options.scale = 2.0
    assert code_digest(path_of(rule)) != before


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"tables": [{"baseline": "gredy"}]}, "unknown baseline 'gredy'. Did you mean 'greedy'"),
        ({"tables": [{"baseline": "greedy", "where": {"method": "GLAN"}}]}, "left out by its `where`"),
        ({"tests": {"odd": {"data": {"problems": ["scarse"]}}}}, "tests.odd: unknown kind"),
        ({"inference": {"pruned": {"pruning": 0.5}}}, "unknown key of inference.pruned"),
    ],
)
def test_a_study_is_checked_before_any_work(tmp_path, more, message):
    study = {"entries": [{"name": "GLAN", "experiment": experiment("glan")}], **more}
    with pytest.raises(lm.InputError, match=message):
        lm.reproduce(study, output=tmp_path / "study", data={"root": tmp_path})
    assert not list(tmp_path.iterdir())
