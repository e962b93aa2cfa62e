"""`pcmcp-uimcp`: the configured servers behind search, and the apps, with the same gate and audit trail."""

from pcmcp.cli.serve import standalone

main = standalone("uimcp", "pcmcp-uimcp", with_servers=True)

if __name__ == "__main__":
    main()
