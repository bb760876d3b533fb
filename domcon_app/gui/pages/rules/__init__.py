"""The Rules page: read, judge, write and question the rules."""
