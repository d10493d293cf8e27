"""One account of a day, and the chart, map, page and workbook that are drawn from it."""
