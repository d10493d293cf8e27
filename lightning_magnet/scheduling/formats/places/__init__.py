"""Coordinates, distances and lanes from their tables."""
