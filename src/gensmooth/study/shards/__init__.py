"""Heavy simulation, in jobs of its own upstream of the experiments."""
