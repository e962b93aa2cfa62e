"""What a host runs from the bundle: `pcmcp serve`."""

import sys

from pcmcp.cli import main

main(["serve", *sys.argv[1:]], prog_name="pcmcp")
