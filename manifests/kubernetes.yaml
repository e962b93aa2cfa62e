description: A Kubernetes cluster, through kubectl and Helm.
launched_as: [mcp-server-kubernetes, mcp/kubernetes, flux159/mcp-server-kubernetes]
recipe: {command: npx, args: [-y, mcp-server-kubernetes]}
effects:
  explain_resource: read
  kubectl_describe: read
  kubectl_get: read
  kubectl_logs: read
  list_api_resources: read
  ping: read
  kubectl_reconnect: read
  install_helm_chart: write
  port_forward: write
  stop_port_forward: write
  cleanup: destructive
  kubectl_delete: destructive
  uninstall_helm_chart: destructive
  upgrade_helm_chart: destructive
  # These run any command.
  exec_in_pod: destructive
  kubectl_generic: destructive
tools:
  kubectl_create:
    effect: write
    when: &dry_run [{argument: dryRun, equals: true, effect: read}]
  # These overwrite what is running, and nothing keeps the old state.
  kubectl_apply: {effect: destructive, when: *dry_run}
  kubectl_patch: {effect: destructive, when: *dry_run}
  # The server calls it read-only, but `set` turns every later call to another cluster.
  kubectl_context:
    effect: read
    when: [{argument: operation, equals: set, effect: write}]
  kubectl_scale:
    effect: write
    when: [{argument: replicas, equals: 0, effect: destructive}]
  kubectl_rollout:
    effect: write
    when:
      - {argument: subCommand, equals: history, effect: read}
      - {argument: subCommand, equals: status, effect: read}
      - {argument: subCommand, equals: undo, effect: destructive}
  node_management:
    effect: destructive
    when:
      - {argument: operation, equals: cordon, effect: write}
      - {argument: operation, equals: uncordon, effect: write}
