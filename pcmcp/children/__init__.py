"""The servers behind the gateway: starting them, speaking to them, and cleaning up after them."""
