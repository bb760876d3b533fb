"""What the Rules page shows."""
