"""Proofs of optimality: column generation and outer approximation on HiGHS, and a conic program on MOSEK."""
