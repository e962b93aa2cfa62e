"""OAuth for remote children. Only `account` imports the SDK, and a gateway needs that only to renew a token."""
