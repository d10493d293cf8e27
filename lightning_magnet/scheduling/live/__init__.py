"""Tasks that appear on the fly: a live fleet, the policies that decide for it, and the simulator that drives it."""
