"""The facts of a formula. Samples propose each one, and `gensmooth.proofs` decides it.

`diagnosis.py` has the steps in their order. Throughout, the start x₀ is `f.x0`, `boxes` are the
candidates from wide to tight, and `box` is the one at hand.
"""
