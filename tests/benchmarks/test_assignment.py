import numpy as np
import pytest

TINY = ("--case=continuous:3x3", "--count=2")


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (("quality", *TINY, "--case=unit-cost-2:3x6"), "unit-cost-2"),
        (("proofs", *TINY), "2 of 2"),
        (("limited", *TINY), "2 of 2"),
        (("scale", "--case=sparse:20x20"), "160"),
    ],
)
def test_each_table_has_its_row(benchmark, words, shown):
    assert shown in benchmark("assignment", *words)


def test_the_headline_draws_its_chart(benchmark, tmp_path):
    assert "exact" in benchmark("assignment", "headline", "--count=2", "--size=3", f"--plot={tmp_path}/chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_the_public_table_reads_each_file(benchmark, tmp_path):
    pairs = "".join(f"{agent} {task} 0.5\n" for agent, task in np.ndindex(2, 2))
    for capacity in (1, 2, 3):
        (tmp_path / f"wta_50x100x{capacity}.txt").write_text(f"2 2 {capacity}\n5\n7\n{pairs}")
    assert benchmark("assignment", "public", tmp_path).count("wta_50x100") == 3
