"""Proofs about a formula, in interval or exact arithmetic. No result here rests on a float."""
