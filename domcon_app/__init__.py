"""Learn the rules a table obeys, and measure a classifier against valid attacks."""
