"""What runs a method: the form of an update rule, its state, the drivers and the compiler."""
