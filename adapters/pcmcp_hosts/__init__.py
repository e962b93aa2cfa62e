"""The config files of hosts such as Claude Desktop and Cursor."""
