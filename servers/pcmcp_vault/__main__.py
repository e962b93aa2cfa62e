"""`pcmcp-vault`: the child by itself, behind the same gate and audit trail."""

from pcmcp.cli.serve import standalone

main = standalone("vault", "pcmcp-vault")

if __name__ == "__main__":
    main()
