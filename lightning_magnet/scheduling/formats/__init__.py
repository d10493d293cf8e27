"""The files that hold scheduling problems."""
