"""One update rule per file, and the two drivers that run them. No method knows a theorem."""
