description: Offers an agent's repeated routines back to it as single tools.
entry: pcmcp_automcp.tools:AutoMcp
commands: {macros: "pcmcp_automcp.commands:macros"}
operations: pcmcp_automcp.operations
precedence: 30
# A step's result is examined as it arrives.
untrusted: false
# An approved macro gets its rule from its steps.
tools:
  macro_list: {effect: read}
  # Proposing changes nothing until the operator approves.
  macro_propose: {effect: read}
  macro_run: {effect: write, composite: true}
  # It repeats old results, perhaps after their caller has been cleared.
  macro_runs: {effect: read, untrusted: true}
