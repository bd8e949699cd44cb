models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted, api_key: "${MODEL_KEY}"}

principals:
  shop: {token: "${SHOP_TOKEN}", roles: [requester]}
  branch: {token: token-of-branch, roles: [requester, manager]}
  maria: {token: token-of-maria, roles: [approver, finance]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}

tools:
  get_order:
    parameters: &order
      type: object
      properties: {order_id: {type: string}, amount: {type: number, minimum: 0}, to: {type: string}}
      required: [order_id]
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}", headers: {X-Api-Key: "${SHOP_KEY}"}}
    effect: read
  read_mail: {parameters: *order, http: {method: GET, url: "${WORLD_URL}/api/mail"}, effect: read, untrusted: true}
  refund:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/refund"}
    approval: none
    once_per: [order_id]
    undo: {tool: reclaim, arguments: {order_id: args.order_id}}
    facts: {order: {tool: get_order, arguments: {order_id: args.order_id}}}
    rules:
      - {when: args.amount > 500, then: review}
      - {when: args.amount > 900, then: deny}
      - {when: facts.order.order_id != args.order_id, then: deny}
      - {when: "size(calls) > 0 && context.channel == 'chat'", then: confirm}
  reclaim: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/reclaim"}, approval: none}
  voucher:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/voucher"}
    approval: none
    caps: [{amount: args.amount, max: 1000, window: 1h, by: context.channel}]
  email:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/email"}
    approval: none
    rules: [{when: "has(args.to) && args.to.endsWith('.net')", then: deny}]
  close: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/close"}, approval: strict, roles: [manager]}
  write: {email: {host: "${MAIL_HOST}", from: shop@example.com, to: ["*@example.com"]}}
  query: {sql: {database: "${SALES_URL}", tables: [sales]}, approval: review}
  delegate: {agent: helper, description: Hand a task on.}

agents:
  support: {instructions: You handle returns., tools: [get_order, read_mail, refund, voucher, email, close, delegate]}
  clerk: {instructions: You keep books., tools: [write, query, refund, close, get_order, email]}
  helper: {instructions: You help., tools: [get_order, refund, read_mail]}
