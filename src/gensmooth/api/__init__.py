"""The Python interface. It is gathered in names.py, so that a command loads only its own part."""
