"""Formulas as people type them. They are data, and are never evaluated as Python."""
