"""Re-planning a schedule that is under way."""
