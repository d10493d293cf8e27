"""A live fleet behind lines of JSON, with a journal on disk."""
