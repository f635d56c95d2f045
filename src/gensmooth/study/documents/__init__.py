"""The report, the PDF, and the files that are generated for them."""
