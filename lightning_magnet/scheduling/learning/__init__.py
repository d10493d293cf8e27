"""Networks that schedule, their rollouts and their training objectives."""
