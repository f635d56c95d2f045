"""SymPy expressions: our functions, derivatives that share their parts, and stable forms."""
