"""The `robot-tral` command."""
