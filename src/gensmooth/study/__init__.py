"""Our paper: its config, experiments, steps and documents. The library never imports it."""
