"""Run a theorem on a problem, and check its claims at every iterate."""
