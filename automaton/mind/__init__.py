"""What directs the agent: the compass, the soul and its own pace."""
