"""The search for the worst function, and the proof that none is worse. See docs/attack.md.

It is not named `attack`, which as a package would hide the function `gensmooth.attack`.
"""
