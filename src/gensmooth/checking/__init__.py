"""`check`: whether the theorems apply to a user's function, and how their runs go.

It is a straight line, which `check.run_check` walks:

1. `request.py` holds what was asked, and `language/` reads its formulas.
2. `formula/`, `data.py` or `callables/` makes the problem, and finds its `facts.py`.
3. `theorem_runs.py` runs each theorem that applies. `typed_rule.py` adds the user's rule to them.
4. `check.py` gathers it all in a record, from which alone come `text.py`, `tables.py` and
   `figure.py`.

The package is not named `check`, which would hide the function `gensmooth.check`.
"""
