"""Durations, releases, deadlines and shifts from their cells."""
