"""Ruin and recreate, stepped from Python."""
