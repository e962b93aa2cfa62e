"""How many tools a search gives. They are here so that `pcmcp find --help` need not import the search."""

DEFAULT_LIMIT = 5
MAX_LIMIT = 50
