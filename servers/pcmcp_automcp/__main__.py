"""`pcmcp-automcp`: the configured servers with macros alone, behind the same gate and audit trail."""

from pcmcp.cli.serve import standalone

main = standalone("automcp", "pcmcp-automcp", with_servers=True)

if __name__ == "__main__":
    main()
