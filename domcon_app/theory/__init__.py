"""Rules, the theories they form, and reasoning with them."""
