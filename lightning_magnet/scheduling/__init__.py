"""Multi-robot scheduling under deadlines, waits and a safety radius."""
