"""What the model can call. Each module is a group; `catalogue` finds its tools."""
