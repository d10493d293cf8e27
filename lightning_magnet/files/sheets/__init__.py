"""From a workbook or a text file to sheets of cells, as they look to the person who keeps them."""
