"""What works for every family: its definition, the registry, `read`, `solve`, `check`, `replan` and the result."""
