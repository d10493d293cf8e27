"""Short searches from the plan being followed, which re-plans and policies share."""
