"""The episodes of the dispatcher, in which tasks keep arriving."""
