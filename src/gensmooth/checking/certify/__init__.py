"""Proofs by interval arithmetic: what holds on every point of a box."""
