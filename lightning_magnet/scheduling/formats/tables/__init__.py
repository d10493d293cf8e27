"""A scheduling problem from its tables."""
