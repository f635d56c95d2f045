"""A loss on a table, from the file to a problem with a proved ℓ.

`reading` makes a table of the file, and `design` makes the matrix A and the targets y of that.
`losses` has each loss with its ℓ, which `geometry` supports. `regression` puts them together.
"""
