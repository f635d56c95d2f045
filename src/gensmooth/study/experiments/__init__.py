"""One file per experiment: settings in, record out."""
