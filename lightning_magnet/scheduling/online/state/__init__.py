"""What a live fleet knows, and the problem that remains of it."""
