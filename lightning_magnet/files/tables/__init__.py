"""From sheets to tables, in which every column and row is understood or refused."""
