"""The files that domcon writes and reads back."""
