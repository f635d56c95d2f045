"""Optimisation methods. Each is a function of its parameters that returns a `Method`."""
