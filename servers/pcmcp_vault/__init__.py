"""The `vault` child."""
