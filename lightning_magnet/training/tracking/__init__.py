"""A run's record in Weights & Biases."""
