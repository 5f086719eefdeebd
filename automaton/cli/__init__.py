"""The `automaton` command."""
