"""Networks that score assignments, their decoders and their training objectives."""
