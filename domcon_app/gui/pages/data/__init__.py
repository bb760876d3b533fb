"""The table: its features, their bins, and its rows."""
