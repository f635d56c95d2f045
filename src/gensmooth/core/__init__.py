"""What every part needs: ℓ, problems, verdicts, records, settings and files."""
