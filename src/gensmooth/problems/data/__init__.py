"""A loss on a table: the file is read, its columns become a design, and the loss is fitted."""
