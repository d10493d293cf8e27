"""The compiled features of an observation."""
