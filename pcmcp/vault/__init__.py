"""Keys, secrets, grants, tokens and the audit chain. The only package that imports `cryptography`."""
