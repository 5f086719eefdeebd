"""What the agent can touch: its workspace, the shared folders and a confined shell."""
