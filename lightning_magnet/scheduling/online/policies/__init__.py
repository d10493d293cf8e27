"""Ways to decide for a live fleet."""
