"""The facts of a formula. Samples propose each one, and `gensmooth.proofs` decides it."""
