description: Local Git repositories.
launched_as: [mcp-server-git, mcp/git]
recipe:
  command: uvx
  args: [mcp-server-git]
  arguments:
    - {name: REPOSITORY, description: the only repository that it may use, option: --repository, path: true, optional: true}
tools:
  git_status: &read {effect: read, requires: [fs.read]}
  git_diff: *read
  git_diff_staged: *read
  git_diff_unstaged: *read
  git_log: *read
  git_show: *read
  git_branch: *read
  git_add: &write {effect: write, requires: [fs.write]}
  git_commit: *write
  git_create_branch: *write
  git_checkout: *write
  # A staged change that is no longer in the working tree is lost.
  git_reset: {effect: destructive, requires: [fs.write]}
