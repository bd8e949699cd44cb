models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted, window: 1000000}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  staff: {token: token-of-staff, roles: [approver, operator, auditor]}

tools:
  get_order:
    description: Look up an order.
    parameters: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: GET, url: "${WORLD_URL}/orders/{order_id}"}
    effect: read
  refund:
    description: Refund an order.
    parameters: *order
    http: &refund {method: POST, url: "${WORLD_URL}/refunds"}
    approval: none
  touch_order: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/orders/{order_id}"}, approval: none, repeatable: true}
  reviewed_refund: {description: Refund an order., parameters: *order, http: *refund, approval: review}
  idempotent_refund: {description: Refund an order., parameters: *order, http: *refund, approval: none, effect: idempotent}

agents:
  auto: {instructions: You handle returns., tools: [get_order, refund], limits: {rounds: 1000, repeats: 1000}}
  writing: {instructions: You handle returns., tools: [touch_order, refund], limits: {rounds: 1000, repeats: 1000}}
  approval: {instructions: You handle returns., tools: [get_order, reviewed_refund]}
  idempotent: {instructions: You handle returns., tools: [get_order, idempotent_refund]}

triggers:
  - {topic: shop.returns, agent: auto, as: shop, input: "{{ event.data.input }}"}
