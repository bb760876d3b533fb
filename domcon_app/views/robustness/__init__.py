"""What the Robustness page shows."""
