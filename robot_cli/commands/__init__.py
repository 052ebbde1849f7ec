"""One file for each command. Each imports the runtime late, so that `--help` is quick."""
