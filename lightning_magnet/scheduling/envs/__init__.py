"""The partial schedule and the day, as environments that are stepped from Python."""
