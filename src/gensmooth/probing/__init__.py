"""The probe: the curvature of a user's loss along their own training.

`pytorch.py` gives the derivatives at a point, with `torch_losses.py` and `torch_state.py`. For
NumPy and JAX, `arrays.py` does, with `layout.py`. `tracking.py` measures them, and `points.py`
keeps the measurements. `trend.py` fits those, and `text.py` and `figure.py` show the fit.
"""
