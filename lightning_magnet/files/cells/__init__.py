"""The grammar of a cell: numbers, units, clock times and headings."""
