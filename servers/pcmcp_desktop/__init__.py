"""Desktop applications, operated by label through the accessibility tree."""
