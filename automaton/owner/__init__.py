"""What waits for the owner."""
