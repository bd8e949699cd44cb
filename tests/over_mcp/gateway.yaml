# No model: the agents here only take direct calls.
principals:
  shop: {token: token-of-shop, roles: [requester]}
  branch: {token: token-of-branch, roles: [requester, manager]}
  thrifty: {token: token-of-thrifty, roles: [requester]}
  hasty: {token: token-of-hasty, roles: [requester], concurrency: 1}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}

tools:
  get_order:
    description: Look up an order.
    parameters: &order
      properties: {order_id: {type: string}, amount: {type: number}}
      required: [order_id]
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
  read_note: {parameters: *order, http: {method: GET, url: "${WORLD_URL}/api/note"}, effect: read, untrusted: true}
  refund: {description: Refund an order., parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/refund"}}
  email: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/email"}, approval: none}
  wire: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/wire"}, approval: strict}
  erase: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/erase"}, approval: none, roles: [manager]}
  credit:
    parameters:
      properties: {order_id: {type: string}, customer: {type: string}}
      required: [order_id, customer]
    bind: {customer: context.customer}
    http: {method: POST, url: "${WORLD_URL}/api/credit"}
    approval: none

agents:
  desk: {direct: true, tools: [get_order, refund, email, wire, erase, credit]}
  reader: {direct: true, tools: [read_note, email]}
  forgetful: {direct: {repeat_window: 1ms, closed_for: 1ms}, tools: [email, wire]}

budgets:
  - {per: principal, name: thrifty, window: 1h, calls: 1}
