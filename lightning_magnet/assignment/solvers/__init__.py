"""Assignment methods that need no network."""
