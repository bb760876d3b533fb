"""The one pipeline under the commands, the API and the window."""
