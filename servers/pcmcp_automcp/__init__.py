"""Repeated routines, offered back as single tools."""
