"""The types and tools that everything else is built on. Nothing here imports from the rest of the package."""
