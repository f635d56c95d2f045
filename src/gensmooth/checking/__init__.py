"""A user's function: its language, its diagnosis and the answer about it.

It is not named `check`, which as a package would hide the function `gensmooth.check`.
"""
