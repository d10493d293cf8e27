"""Models on disk, with the records of the code and the problems that made them."""
