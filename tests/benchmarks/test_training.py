"""The benchmarks of training, sweeps and the line graph, at sizes that show only that they run."""

import re

from tests.support import TINY


def numbers_in(output, row):
    (line,) = [line for line in output.splitlines() if line.startswith(row)]
    return [float(number) for number in re.findall(r"(?<= )-?\d+\.?\d*", line.removeprefix(row))]


def test_the_parts_of_a_step_are_shares_of_it(benchmark):
    batch, step, loading, outside = numbers_in(benchmark("training", "step", "glan", "--steps", 3), "glan")
    assert batch == 8 and step > 0 and 0 < loading < 100 and 0 < outside < 100


def test_each_family_has_a_rate_for_each_batch_size(benchmark):
    output = benchmark("training", "batch-size", 1, "--steps", 1)
    assert all(numbers_in(output, model)[0] > 0 for model in ("magnet-gprgnn", "magnet-plus", "schedulenet-plus"))


def test_the_line_graph_is_timed_for_each_backbone(benchmark):
    output = benchmark("line_graph", "--size", 4, "--largest", 0, "--repeats", 1)
    assert all(output.count(f"\n{backbone} ") == 2 for backbone in ("gcn", "gcnii", "fagcn", "gprgnn"))


def test_a_whole_command_is_timed(benchmark):
    settings = [*TINY, "trainer.max_epochs=1", "wandb.mode=disabled"]
    seconds, ratio = numbers_in(
        benchmark("commands", "sweep", *settings, "--trials", 1, "--workers", 1), "this checkout"
    )
    assert seconds > 0 and ratio == 1
