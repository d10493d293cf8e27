"""The world of a simulated day, and its record."""
