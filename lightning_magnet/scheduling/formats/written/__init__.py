"""A problem written back as a clean workbook."""
