"""What the networks' inputs are made from."""
