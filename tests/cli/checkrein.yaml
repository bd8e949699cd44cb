models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}

principals:
  shop: {token: token-of-shop, roles: [requester, approver]}
  maria: {token: token-of-maria, roles: [approver]}
  fiona: {token: token-of-fiona, roles: [approver, finance]}
  frank: {token: token-of-frank, roles: [approver, finance]}
  kiosk: {token: token-of-kiosk, roles: [requester]}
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
  repay:
    description: Pay an amount of an order back.
    parameters:
      type: object
      properties: {order_id: {type: string}, amount: {type: number}, note: {type: string}}
      required: [order_id, amount]
    http: {method: POST, url: "${WORLD_URL}/api/repay"}
    approval: none
    facts:
      order: {tool: get_order, arguments: {order_id: args.order_id}}
    rules:
      - {when: args.amount > facts.order.total, then: deny, reason: more than was paid}
      - {name: notable, when: args.amount > 20, then: review}
      - {name: large, when: args.amount > 500, then: strict, approvers: [finance], quorum: 2}
  close:
    description: Close an order.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/close"}
    approval: confirm
    bind: {account: context.account}
    rules:
      - {name: look first, when: '!calls.exists(each, each.tool == "get_order")', then: deny}
      - {name: kiosk, when: principal.name == "kiosk", then: review}

agents:
  support: {instructions: Follow the script., tools: [get_order, refund, reserve, repay, close]}
  hasty: {instructions: Follow the script., tools: [get_order], limits: {rounds: 1}}
  paged: {instructions: Follow the script.}
