models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}
  newer: {base_url: "${WORLD_URL}/llm", model: scripted-newer, prices: {input: 1000, output: 1000}}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}
  rival: {token: token-of-rival, roles: [requester, approver, operator, auditor], tenant: other}

tools:
  get_order:
    parameters: &order
      type: object
      properties: {order_id: {type: string}, amount: {type: number}}
      required: [order_id]
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
  email: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/email"}, approval: none}
  refund: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/refund"}}
  wipe: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/wipe"}, approval: none}

agents:
  support:
    instructions: You handle returns.
    tools: [get_order, email, refund]

triggers:
  - {topic: rollout.returns, agent: support, as: shop, input: "{{ event.data.script }}"}
