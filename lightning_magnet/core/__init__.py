"""The types and rules that every family shares. Nothing here knows a file format, a family or torch."""
