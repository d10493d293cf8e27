def test_the_table_of_scale_counts_the_pairs(benchmark):
    assert "160" in benchmark("assignment_scale", "sparse:20x20")
