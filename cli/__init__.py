"""The `graftbert` command: one thin module a subcommand."""
