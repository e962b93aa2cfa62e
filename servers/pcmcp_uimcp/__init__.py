"""The `uimcp` child: search in place of a long list of tools."""
