"""One plan or problem, written as a table, a workbook, a picture or a page."""
