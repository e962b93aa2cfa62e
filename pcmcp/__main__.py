from pcmcp.cli import main

main()
