"""Ways for the owner to hear from the agent and answer it, beside the commands."""
