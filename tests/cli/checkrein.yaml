models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}

principals:
  shop: {token: token-of-shop, roles: [requester, approver]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator, auditor]}

tools:
  get_order:
    description: Look up an order.
    parameters: &order
      type: object
      properties: {order_id: {type: string}, account: {type: integer}, note: {type: string}}
      required: [order_id]
    http: {method: GET, url: "${WORLD_URL}/api/get/{order_id}"}
    effect: read
  refund:
    description: Refund an order.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/refund"}
  reserve:
    description: Reserve an order's goods.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/reserve"}
    approval: none
    undo: {tool: release, arguments: {order_id: args.order_id}}
  release:
    description: Release an order's goods.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/release"}
    approval: none

agents:
  support: {instructions: Follow the script., tools: [get_order, refund, reserve]}
  hasty: {instructions: Follow the script., tools: [get_order], limits: {rounds: 1}}
  paged: {instructions: Follow the script.}
