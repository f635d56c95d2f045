"""Proofs about a formula, in interval or exact arithmetic.

A float may propose a point or a constant, but never decides. `whole_domain.Proof` is the way in for
a whole domain, and `covers.BoxCover` and `claims.ClaimedEll` for a box.
"""
