"""Statistics and searches that the experiments share."""
