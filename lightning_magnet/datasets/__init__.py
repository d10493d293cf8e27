"""Parallel labelling and the on-disk store, for any family."""
