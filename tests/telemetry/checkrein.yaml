models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted, prices: {input: 15625, output: 31250}}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}
  rival: {token: token-of-rival, roles: [requester], tenant: other}

tools:
  get_order:
    parameters: &order
      type: object
      properties: {order_id: {type: string}, note: {type: string}}
      required: [order_id]
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
  refund:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/pay"}
    facts:
      order: {tool: get_order, arguments: {order_id: args.order_id}}
  email: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/email"}, approval: none}
  chatter: {python: "chatty_tools:chatter", effect: read}
  ask_clerk: {agent: clerk, description: Ask the clerk., approval: none}

agents:
  clerk: {instructions: You look orders up., tools: [get_order]}
  support: {instructions: You handle orders., tools: [get_order, refund, email, chatter, ask_clerk]}

triggers:
  - {topic: telemetry.returns, agent: support, as: shop, input: "{{ event.data.script }}"}

max_queued_runs: ${QUEUE:-3000}
