models:
  default: {base_url: "${LLM_BASE_URL}", model: "${LLM_MODEL:-script}", prices: {input: 1000, output: 1000}}

principals:
  shop: {token: "${SHOP_TOKEN}", roles: [requester]}
  boss: {token: "${BOSS_TOKEN}", roles: [requester, manager]}
  maria: {token: "${MARIA_TOKEN}", roles: [approver, finance]}

approval_systems:
  desk: {secret: "${DESK_SECRET:-whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw}", roles: [approver], webhook: "${API_URL}/api/notify"}

budgets:
  - {per: tenant, window: 1h, rounds: 12}

tools:
  get_order:
    description: Look up one order by its id.
    parameters: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: GET, url: "${API_URL}/api/get_order/{order_id}", headers: {X-Api-Key: "${file:api.key:-none}"}}
    effect: read
    errors: {404: There is no such order.}
  refund_order:
    description: Refund an amount of an order.
    parameters:
      type: object
      properties: {order_id: {type: string}, amount: {type: number, exclusiveMinimum: 0}}
      required: [order_id, amount]
    http: {method: POST, url: "${API_URL}/api/refund"}
    approval: review
    once_per: [order_id]
    caps: [{max: 2, window: 24h}]
    rate: 1/h
    facts:
      order: {tool: get_order, arguments: {order_id: args.order_id}}
    probe: {tool: get_order, arguments: {order_id: args.order_id}, done: has(result.refunded)}
    rules:
      - {name: paid, when: "has(facts.order.total) && args.amount > facts.order.total", then: deny, reason: more than was paid}
      - {when: "args.amount > 500", then: strict, approvers: [finance], quorum: 2}
      - {name: closed, when: 'now > timestamp("2099-01-01T00:00:00Z")', then: deny}
  email_customer:
    description: Write to the customer.
    parameters: {type: object, properties: {order_id: {type: string}, to: {type: string}}, required: [order_id, to]}
    http: {method: POST, url: "${API_URL}/api/email"}
    approval: confirm
  close_account:
    description: Close the account of a customer.
    parameters: *order
    http: {method: POST, url: "${API_URL}/api/close"}
    roles: [manager]

agents:
  support:
    instructions: You handle returns for a web shop.
    tools: [get_order, refund_order, email_customer, close_account]
    limits: {rounds: 6, calls: 8}
