"""A module for each kind of constraint, with its check, its CP-SAT form and its part in explaining infeasibility."""
