"""The problem as kernels see it, and the partial schedule: what a move does and when a task can start."""
