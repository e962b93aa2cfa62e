description: Channels, threads and people in a Slack workspace.
launched_as: ["@modelcontextprotocol/server-slack", mcp-server-slack, mcp/slack]
recipe:
  command: npx
  args: [-y, "@modelcontextprotocol/server-slack"]
  env:
    - {name: SLACK_BOT_TOKEN, description: "your Slack app's bot token, which starts with xoxb-", secret: true}
    - {name: SLACK_TEAM_ID, description: "the workspace's ID, which starts with T"}
    - {name: SLACK_CHANNEL_IDS, description: "the IDs of the channels to list, with commas between", optional: true}
effects:
  slack_get_channel_history: read
  slack_get_thread_replies: read
  slack_get_user_profile: read
  slack_get_users: read
  slack_list_channels: read
tools:
  slack_post_message: &post {effect: write, requires_grant: [slack.post], outbound: true}
  slack_reply_to_thread: *post
  slack_add_reaction: *post
