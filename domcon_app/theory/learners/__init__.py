"""Ways to learn a theory."""
