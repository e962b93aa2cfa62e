description: Jira issues and Confluence pages.
launched_as: [mcp-atlassian, ghcr.io/sooperset/mcp-atlassian, mcp/atlassian]
served_at: [mcp.atlassian.com]
recipe:
  command: uvx
  args: [mcp-atlassian]
  env:
    - {name: JIRA_URL, description: "your Jira's address, such as https://acme.atlassian.net"}
    - {name: JIRA_USERNAME, description: the email address of your Atlassian account}
    - {name: JIRA_API_TOKEN, description: an API token of that account, secret: true}
    - {name: CONFLUENCE_URL, description: "your Confluence's address, which ends in /wiki", optional: true}
    - {name: CONFLUENCE_USERNAME, description: the email address of your account there, optional: true}
    - {name: CONFLUENCE_API_TOKEN, description: an API token of that account, secret: true, optional: true}
effects:
  confluence_check_content_permissions: read
  confluence_download_attachment: read
  confluence_download_content_attachments: read
  confluence_get_attachments: read
  confluence_get_comments: read
  confluence_get_inline_comments: read
  confluence_get_labels: read
  confluence_get_page: read
  confluence_get_page_children: read
  confluence_get_page_diff: read
  confluence_get_page_history: read
  confluence_get_page_images: read
  confluence_get_page_restrictions: read
  confluence_get_page_template: read
  confluence_get_page_views: read
  confluence_get_space_page_tree: read
  confluence_get_space_permissions: read
  confluence_list_page_templates: read
  confluence_search: read
  confluence_search_user: read
  jira_batch_get_changelogs: read
  jira_download_attachments: read
  jira_get_agile_boards: read
  jira_get_all_projects: read
  jira_get_board_issues: read
  jira_get_create_fields: read
  jira_get_cross_project_dependencies: read
  jira_get_field_options: read
  jira_get_issue: read
  jira_get_issue_dates: read
  jira_get_issue_development_info: read
  jira_get_issue_images: read
  jira_get_issue_proforma_forms: read
  jira_get_issue_sla: read
  jira_get_issue_watchers: read
  jira_get_issues_development_info: read
  jira_get_link_types: read
  jira_get_proforma_form_details: read
  jira_get_project_components: read
  jira_get_project_epic_hierarchy: read
  jira_get_project_fields: read
  jira_get_project_issue_types: read
  jira_get_project_issues: read
  jira_get_project_versions: read
  jira_get_queue_issues: read
  jira_get_request_type_fields: read
  jira_get_request_types: read
  jira_get_service_desk_for_project: read
  jira_get_service_desk_queues: read
  jira_get_sprint_issues: read
  jira_get_sprints_from_board: read
  jira_get_transitions: read
  jira_get_user_profile: read
  jira_get_worklog: read
  jira_search: read
  jira_search_assignable_users: read
  jira_search_fields: read
  jira_search_projects: read
  # The server calls many of these destructive, but they are the ordinary upkeep of tickets and pages.
  confluence_add_label: write
  confluence_copy_page: write
  confluence_create_page: write
  confluence_create_page_from_template: write
  confluence_move_page: write
  confluence_update_page: write
  confluence_update_page_section: write
  confluence_upload_attachment: write
  confluence_upload_attachments: write
  jira_add_issues_to_sprint: write
  jira_add_watcher: write
  jira_add_worklog: write
  jira_assign_issue: write
  jira_batch_create_issues: write
  jira_batch_create_versions: write
  jira_create_issue: write
  jira_create_issue_link: write
  jira_create_remote_issue_link: write
  jira_create_sprint: write
  jira_create_version: write
  jira_edit_comment: write
  jira_link_to_epic: write
  jira_move_issues_to_backlog: write
  jira_transition_issue: write
  jira_update_issue: write
  jira_update_proforma_form_answers: write
  jira_update_sprint: write
  jira_update_version: write
  confluence_delete_attachment: destructive
  confluence_delete_page: destructive
  jira_delete_issue: destructive
  jira_remove_issue_link: destructive
  jira_remove_watcher: destructive
  # A move to another project changes the issue's key, and can drop fields.
  jira_move_issue: destructive
  # It replaces the list of who may see a page.
  confluence_set_page_restrictions: destructive
  # The hosted server's names.
  addCommentToJiraIssue: write
  addWorklogToJiraIssue: write
  createConfluencePage: write
  createJiraIssue: write
  editJiraIssue: write
  transitionJiraIssue: write
  updateConfluencePage: write
tools:
  # A comment is part of updating a ticket, unless it is marked to go out to a customer.
  jira_add_comment:
    effect: write
    when: [{argument: public, equals: true, effect: destructive}]
  confluence_add_comment: &post {effect: write, requires_grant: [atlassian.post], outbound: true}
  confluence_add_inline_comment: *post
  confluence_reply_to_comment: *post
  jira_create_customer_request: *post
  createConfluenceFooterComment: *post
  createConfluenceInlineComment: *post
