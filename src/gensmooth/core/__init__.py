"""What every part needs: ℓ, the tolerance rule, verdicts, compiling, files and records."""
