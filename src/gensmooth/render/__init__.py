"""The one style of figures and tables, for the library and the study alike."""
