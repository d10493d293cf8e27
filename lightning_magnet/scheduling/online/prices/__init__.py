"""Planning at learned prices, for days on which tasks keep arriving. It is compiled, and needs no torch."""
