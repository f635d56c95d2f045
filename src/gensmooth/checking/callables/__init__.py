"""The facts of a function that is given as NumPy callables. All of them are sampled."""
