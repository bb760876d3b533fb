"""What the Examples page shows."""
