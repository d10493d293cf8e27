"""Iterated local search: best responses, re-matching and simulated annealing."""
