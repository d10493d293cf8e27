"""Scheduling methods that need no network."""
