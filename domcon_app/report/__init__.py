"""The report of an audit: one file that can be handed on."""
