models:
  default: {base_url: "${LLM_BASE_URL}", model: "${LLM_MODEL}", window: 4096, max_output: 200, timeout: 10m}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}

tools:
  get_order:
    description: Look up one order by its id.
    parameters: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
  send_receipt:
    description: Email the customer the receipt for an order.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/email"}
    approval: none
  cancel_order:
    description: Cancel an order that has not been shipped.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/cancel"}
  ask_clerk: {description: "Give a task about an order to the clerk, who can look orders up.", agent: clerk}

agents:
  clerk: &shop {instructions: You work for a web shop., tools: [get_order], limits: {rounds: 6, time: 20m}}
  boss: {<<: *shop, tools: [ask_clerk]}
  planner: {<<: *shop, tools: [get_order, send_receipt], plan: true}
  curious: {<<: *shop, tools: [], questions: true, instructions: "You work for a web shop. If you need the order id, ask."}
  keeper: {<<: *shop, tools: [], memory: {user: principal.name}}
  routed: {<<: *shop, tools: [get_order, send_receipt, cancel_order], routing: {top: 1}}
  pager: {<<: *shop, transcript: {result_size: 500}}
  summariser: {<<: *shop, transcript: {result_size: 500, tokens: 400, summarise: true}}
  exact:
    <<: *shop
    tools: []
    output_schema: {type: object, properties: {urgent: {type: boolean}}, required: [urgent]}
