# yaml-language-server: $schema=toolpost.schema.json
#
## Settings for toolpost in this folder. After a change, run 'toolpost trust'.
## Each flag of 'toolpost run' is a key here, with underscores for hyphens.
## ${VAR} and ${VAR:-default} come from the environment.
version: 1

# model: anthropic/claude-sonnet-5-5
# system: You are a support agent. Answer briefly.
# max_steps: 20
# max_cost: 0.50
# timeout: 5m

## Built-in toolsets, as after -T.
toolsets:
  - files=.

## MCP servers. Their tools are named SERVER__TOOL, and ask before they run.
# mcp:
#   github:
#     url: https://api.githubcopilot.com/mcp/
#     headers: {Authorization: "Bearer ${GITHUB_TOKEN}"}
#     trust: true # its read-only tools run unasked

## Your own tools: a command, an HTTP request or another agent.
# tools:
#   recent_commits:
#     description: Lists the latest commits that touched a file or a folder.
#     parameters:
#       path: {type: string, description: The file or folder}
#       count: {type: integer, default: 10}
#     command: [git, log, --oneline, "--max-count={{count}}", --, "{{path}}"]
#     effect: read_only
#   refund:
#     description: Refunds part or all of an order.
#     parameters: {order: string, amount: number}
#     http:
#       url: https://shop.example.com/orders/{{order}}/refunds
#       headers: {Authorization: "Bearer ${SHOP_TOKEN}"}
#       body: {amount: "{{amount}}"}
#       select: [id, status]
#   historian:
#     description: Explains how a part of the code came to be.
#     agent:
#       system: Answer from the files and their history.
#       tools: [recent_commits, read_file]

## Deny beats ask, which beats allow.
# rules:
#   - ask: refund
#     when: {amount: {above: 100}}
#     reason: Refunds over 100 need a person.
#   - deny: github__delete_*
#   - limit: refund
#     max_calls: 3
#     rate: 10/m

## Effects, and labels for the injection guard, for tools from anywhere.
# overrides:
#   - tool: github__create_*
#     flow: [untrusted, private, publishes]

## More variables whose values are masked in results and logs.
# secrets: [SHOP_TOKEN]
