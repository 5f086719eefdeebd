"""What the agent may do: the constitution, and the rules that every tool call must pass."""
