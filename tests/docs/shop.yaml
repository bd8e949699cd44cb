# What the manual's samples leave out. Each is laid over this, in a starter project.
models:
  default: {base_url: "${LLM_BASE_URL}", model: "${LLM_MODEL}"}
principals:
  requester: {token: "${REQUESTER_TOKEN}", roles: [requester]}
  shop: {token: "${SHOP_TOKEN}", roles: [requester]}
tools:
  get_order: &read
    description: Look up an order.
    parameters: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: GET, url: "${SHOP_URL}/orders"}
    effect: read
  list_orders: *read
  find_refunds: *read
  cancel_order: *read
  send_reminder: *read
  refund_order:
    description: Refund an order.
    parameters: {type: object, properties: {order_id: {type: string}, amount: {type: number}}, required: [order_id]}
    http: {method: POST, url: "${SHOP_URL}/refunds"}
  cancel_refund:
    description: Cancel a refund.
    parameters: {type: object, properties: {refund_id: {type: string}}}
    http: {method: POST, url: "${SHOP_URL}/cancellations"}
agents:
  support: {instructions: You handle returns., tools: [get_order, refund_order]}
oidc: {issuer: "https://login.example.com", audience: checkrein, roles: {staff: [requester]}}
