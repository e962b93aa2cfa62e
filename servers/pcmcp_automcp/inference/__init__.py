"""From a caller's calls to the macros that they suggest. No I/O.

`calls` puts them in order, and `leads` says where to look. `patterns` finds neighbours that belong together, which
`routines` joins into wholes. `dataflow` works out where each argument comes from, and `miner` scores the result.
"""
