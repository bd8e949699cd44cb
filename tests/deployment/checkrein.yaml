models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}
  rival: {token: token-of-rival, roles: [requester, operator], tenant: other}

tools:
  get_order:
    parameters: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
  refund: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/refund"}, timeout: 5s, once_per: [order_id]}
  email: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/email"}, timeout: 5s, approval: none}
  payout:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/payout"}
    approval: none
    once_per: [order_id]
    undo: {tool: void, arguments: {order_id: args.order_id}}
  void: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/void"}, approval: none}

agents:
  support: {instructions: You handle orders., tools: [get_order, refund, email, payout]}

triggers:
  - {topic: restore.returns, agent: support, as: shop, input: "{{ event.data.script }}"}
