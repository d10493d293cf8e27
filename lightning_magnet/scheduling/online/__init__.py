"""Planning while work goes on: re-plans, the live fleet, its policies, and the simulator that drives it."""
