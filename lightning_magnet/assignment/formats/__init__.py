"""The files that hold assignment problems."""
