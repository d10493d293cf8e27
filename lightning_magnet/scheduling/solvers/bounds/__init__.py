"""Lower bounds, and proofs of infeasibility that take no search."""
