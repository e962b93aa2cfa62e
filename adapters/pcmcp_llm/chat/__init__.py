"""An agent whose every call goes through the gateway."""
