"""Comparing solvers on problems, and the statistics of a comparison."""
