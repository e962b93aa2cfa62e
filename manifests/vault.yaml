description: Lets an agent see its own authority, ask for more, and give it up.
entry: pcmcp_vault.tools:VaultChild
precedence: 5
untrusted: false
# Asking grants nothing and revoking only tightens, so neither should wait for an approval.
effects: {"*": read}
