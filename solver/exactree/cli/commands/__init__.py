"""One module per command. Each defines `command`."""
