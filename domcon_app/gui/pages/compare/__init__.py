"""The Compare page: attacks and models side by side."""
