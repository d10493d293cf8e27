"""Ruin and recreate under simulated annealing, after Christiaens and Vanden Berghe."""
