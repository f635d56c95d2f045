"""An ℓ that is proved on the whole domain, or a proof that there is none.

`search.py` picks the argument that fits a formula, and `ell.py` gets the constants from it.
"""
