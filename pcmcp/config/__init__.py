"""Reads the config file, and says what an edit to it would change."""
