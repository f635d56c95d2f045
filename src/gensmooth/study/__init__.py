"""Our paper: settings, experiments, figures, tables and documents. The library never imports it."""
