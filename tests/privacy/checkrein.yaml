# Every address is a server of the tests' own.
models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria@staff.example: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}
  rival: {token: token-of-rival, roles: [requester, operator, auditor], tenant: other}

privacy:
  keep_runs: ${file:keep_runs:-30d}
  patterns: {badge: 'EMP-\d{6}'}

tools:
  get_customer:
    parameters: &order
      type: object
      properties: {order_id: {type: string}, note: {type: string}, nickname: {type: string, sensitive: true}}
      required: [order_id]
    http: {method: POST, url: "${WORLD_URL}/api/get_customer", headers: {X-Api-Key: "${SHOP_KEY}"}}
    effect: read
    sensitive: [diagnosis, address]
  refund:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/refund"}
    once_per: [order_id]
  email: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/email"}, approval: none}
  crash: {python: "careless_tools:crash", effect: read, attempts: 1}
  ask_clerk: {agent: clerk, description: Ask the clerk., approval: none}

agents:
  clerk: {instructions: You look customers up., tools: [get_customer]}
  support:
    instructions: You handle returns.
    tools: [get_customer, refund, email, crash, ask_clerk]
    memory: {user: context.customer}
  door:
    tools: [email]
    direct: true

triggers:
  - {topic: privacy.tickets, agent: support, as: shop, input: "{{ ${file:ticket_input:-event.data.script} }}"}
