"""`pcmcp-autoweb`: the child by itself, behind the same gate and audit trail."""

from pcmcp.cli.serve import standalone

main = standalone("autowebmcp", "pcmcp-autoweb")

if __name__ == "__main__":
    main()
