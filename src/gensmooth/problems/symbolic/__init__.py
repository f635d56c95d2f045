"""SymPy expressions: our own functions, forms that do not overflow, derivatives and evaluation."""
