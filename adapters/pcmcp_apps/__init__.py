"""Applications' source, read into catalogs of commands, and the drivers that carry those out.

Each adapter has `detect`, a confidence from 0 to 1, and `scan`. Both parse source, and neither runs it.
"""
