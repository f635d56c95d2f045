"""Optimisation methods. Each is a function of its parameters that returns a `Method`.

`Method.named` offers those that a file lists in `NAMED`.
"""
