"""Proofs from above: bounds on a method's worst case over a whole class, in every dimension.

`recognition.py` makes a `Question` of what is attacked, `branching.py` looks for a proof, and
`certificate.py` checks one with no solver. docs/reference/proofs_from_above.md has the mathematics.
"""
