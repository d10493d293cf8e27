"""Probabilistic task assignment."""
