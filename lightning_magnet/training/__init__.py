"""One run, from its config to its metrics."""
