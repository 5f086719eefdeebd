"""The heartbeat's built-in tasks, one module for each area. `catalogue` finds them."""
