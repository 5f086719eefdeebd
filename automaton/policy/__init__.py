"""What the agent may do, and how it is shown what others wrote. `layers` has the whole of it."""
