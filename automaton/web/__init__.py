"""Reading the web: where the agent may go, a client that goes nowhere else, and readable text."""
