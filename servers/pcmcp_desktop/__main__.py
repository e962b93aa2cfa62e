"""`pcmcp-desktop`: the child by itself, behind the same gate and audit trail."""

from pcmcp.cli.serve import standalone

main = standalone("desktop_a11y", "pcmcp-desktop")

if __name__ == "__main__":
    main()
