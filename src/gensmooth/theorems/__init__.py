"""One file per statement, in a folder per source. `verify/statement.py` gives their form."""
