models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator, auditor]}

tools:
  get_order:
    parameters: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
  refund:                       # Needs approval, and has a probe.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/refund"}
    timeout: 5s
    probe: {tool: find_refund, arguments: {order_id: args.order_id}, done: result.found, settle: "${SETTLE_SECONDS}"}
  find_refund:
    parameters: *order
    http: {method: GET, url: "${WORLD_URL}/lookup/refund/{order_id}"}
    effect: read
  email:                        # Needs no approval, and has no probe.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/email"}
    timeout: 5s
    approval: none

agents:
  support: {instructions: You handle returns., tools: [get_order, refund, email]}

triggers:
  - topic: shop.returns
    agent: support
    as: shop
    input: "{{ event.data.script }}"
    context: {order_id: event.data.order_id}
