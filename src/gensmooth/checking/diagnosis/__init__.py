"""What the theorems need to know about a user's function, and how well it is known."""
