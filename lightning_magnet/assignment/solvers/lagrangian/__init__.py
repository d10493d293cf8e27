"""Certified upper bounds by Lagrangian relaxation and decomposition."""
