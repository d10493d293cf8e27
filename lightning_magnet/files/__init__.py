"""Reading and writing the kinds of file that both families use."""
