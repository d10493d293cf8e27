"""The benchmark of reading, at a size that shows only that it runs."""


def test_each_file_is_read_or_refused(benchmark):
    output = benchmark("reading", "--agents", 10, "--repeats", 1)
    assert (output.count("AssignmentProblem("), output.count("refused")) == (3, 1)
