"""The constraint programming model, and what CP-SAT is asked of it."""
