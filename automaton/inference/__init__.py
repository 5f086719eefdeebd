"""Reaching models: one interface, with metering and failover wrapped around it."""
