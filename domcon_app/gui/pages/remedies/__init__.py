"""The Remedies page: what to fix, and the runs that came of trying."""
