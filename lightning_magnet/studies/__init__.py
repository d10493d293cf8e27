"""Studies: grids of runs and evaluations that a YAML file describes, such as a paper's tables."""
