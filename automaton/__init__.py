"""An always-on AI agent that its owner can leave alone with a goal and a budget."""
