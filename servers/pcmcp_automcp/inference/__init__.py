"""From a caller's calls to the macros that they suggest. No I/O.

`calls` puts them in order, `leads` says where to look, `routines` finds what recurs, `chance` says whether luck would
explain it, `dataflow` works out where each argument comes from, and `miner` scores the result.
"""
