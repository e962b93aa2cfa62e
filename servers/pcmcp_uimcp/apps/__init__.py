"""Scanned applications as tools, their opcodes, the script language and the planner. docs/apps.md is the manual."""
