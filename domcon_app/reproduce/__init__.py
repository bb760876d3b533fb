"""The published experiments, run again and set beside their sources."""
