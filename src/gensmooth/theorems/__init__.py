"""One file per statement, in a folder per source. docs/own_method.md lists the parts of a file.

In all of them u = ‖∇f(x)‖, Δ = f(x₀) − f*, R = ‖x₀ − x*‖, and η is the step size. `c` holds the
theorem's constants, and `b` is a block of consecutive iterates. A part that is left out takes its
default: the bound is on the gap f(x_T) − f*, and the instances suit the hypotheses. A control is a
wrong variant, which the theorem's checks must catch.
"""
