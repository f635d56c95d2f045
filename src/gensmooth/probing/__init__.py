"""The probe: the curvature of a user's loss along their own training.

`pytorch.py` and `arrays.py` give the derivatives at a point, `tracking.py` measures them, and
`points.py` keeps the measurements. `trend.py` fits them, and `text.py` and `figure.py` show that.
"""
