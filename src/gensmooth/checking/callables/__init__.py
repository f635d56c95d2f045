"""The facts of a function that is given as NumPy callables. All of them are sampled.

`searches.py` proposes points, `survey.py` measures the curvature there and fits ℓ, and
`diagnosis.py` states what the measurements show.
"""
