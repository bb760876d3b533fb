"""What the Remedies page shows."""
