"""The Windows and macOS backend, through xa11y."""
