# A limit that a test uses up belongs to a tool, model, agent or principal of that test's own.
max_queued_runs: 200

models:
  default: {base_url: &llm "${WORLD_URL}/llm", model: scripted, prices: {input: 0, output: 0}}
  priced: {base_url: *llm, model: scripted, prices: {input: 1000, output: 5000}}
  hourly: {base_url: *llm, model: scripted, rate: 3/h, prices: {input: 0, output: 0}}
  narrow: {base_url: *llm, model: scripted, concurrency: 2, prices: {input: 0, output: 0}}
  fragile: {base_url: *llm, model: scripted, attempts: 20, breaker: {failures: 2, pause: 300ms}, prices: {input: 0, output: 0}}
  brittle: {base_url: *llm, model: scripted, breaker: {failures: 2, pause: 1h}, prices: {input: 0, output: 0}}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}
  hourly: {token: token-of-hourly, roles: [requester], rate: 3/h}
  narrow: {token: token-of-narrow, roles: [requester], concurrency: 2}
  thrifty: {token: token-of-thrifty, roles: [requester]}
  rival: {token: token-of-rival, roles: &owner [requester, operator], tenant: other}
  racer: {token: token-of-racer, roles: *owner, tenant: track}
  flooder: {token: token-of-flooder, roles: *owner, tenant: flood, concurrency: 1}
  founder: {token: token-of-founder, roles: *owner, tenant: startup}
  cofounder: {token: token-of-cofounder, roles: [requester], tenant: startup}
  accountant: {token: token-of-accountant, roles: *owner, tenant: books}
  trainee: {token: token-of-trainee, roles: [requester], tenant: books}

budgets:
  - {per: principal, name: thrifty, window: 24h, tokens: 1000}
  - {per: agent, name: rationed, window: 24h, calls: 3}
  - {per: agent, name: popular, window: 24h, rounds: 5}
  - {per: agent, name: bursty, window: 1s, rounds: 1}
  - {per: tenant, name: startup, window: 24h, cost: 1}

tools:
  get_order:
    parameters: &order
      type: object
      properties: {order_id: {type: string}, note: {type: string}}
      required: [order_id]
    http: &get_order {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
  email: {parameters: *order, http: &email {method: POST, url: "${WORLD_URL}/api/email"}, approval: none}
  refund: {parameters: *order, http: &refund {method: POST, url: "${WORLD_URL}/api/refund"}}
  void: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/void"}, approval: none}

  # High risk
  wire:
    parameters: &amount
      type: object
      properties: {order_id: {type: string}, amount: {type: number}, account: {type: number}}
      required: [order_id, amount]
    http: &wire {method: POST, url: "${WORLD_URL}/api/wire"}
    approval: strict
    approval_timeout: 200ms
  hasty_refund: {parameters: *amount, http: *refund, approval_timeout: 200ms}
  erase: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/erase"}, approval: none, roles: [admin]}

  # Caps
  pay:
    parameters: *amount
    http: &pay {method: POST, url: "${WORLD_URL}/api/pay"}
    approval: none
    repeatable: true
    undo: {tool: void, arguments: {order_id: args.order_id}}
    caps: [&shared {amount: args.amount, max: 0.3, window: 24h, by: args.order_id, group: payments}]
  tip: {parameters: *amount, http: *pay, approval: none, caps: [*shared]}
  reviewed_pay: {parameters: *amount, http: *pay, caps: [*shared]}
  credit: {parameters: *amount, http: *pay, approval: none, caps: [{max: 1, window: 24h, by: args.account}]}
  share:
    parameters: *amount
    http: *pay
    approval: none
    caps: [{amount: double(args.amount) / double(args.account), max: 10, window: 24h}]
  payout:
    parameters: *amount
    http: *pay
    approval: none
    concurrency: 3
    caps: [{amount: args.amount, max: 5000, window: 24h}]
  unthrottled_payout:
    parameters: *amount
    http: *refund
    approval: none
    caps: [{amount: args.amount, max: 5000, window: 24h}]

  # Rates, concurrency and breakers
  hourly_email: {parameters: *order, http: *email, approval: none, rate: 3/h}
  paced_email: {parameters: *order, http: *email, approval: none, rate: 2/100ms}
  narrow_email: {parameters: *order, http: *email, approval: none, concurrency: 1}
  narrow_read: {parameters: *order, http: *get_order, effect: read, concurrency: 1}
  fragile_read: {parameters: *order, http: *get_order, effect: read, attempts: 1, breaker: {failures: 2, pause: 300ms}}
  brittle_email: {parameters: *order, http: *email, approval: none, breaker: {failures: 2, pause: 1h}}
  checked_email:
    parameters: *order
    http: *email
    approval: none
    facts: {order: {tool: narrow_read, arguments: &same {order_id: args.order_id}}}

  # Untrusted content
  read_reviews:
    parameters: *order
    http: {method: GET, url: "${WORLD_URL}/api/reviews/{order_id}"}
    effect: read
    untrusted: true
  publish:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/publish"}
    approval: none
    rules: [{when: untrusted, then: deny, reason: not after untrusted content}]
  reply:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/reply"}
    approval: none
    probe: {tool: read_reviews, arguments: *same, done: "true"}

agents:
  support:
    instructions: You handle orders.
    tools: [get_order, email, refund, pay, tip, reviewed_pay, credit, share, payout, unthrottled_payout, hourly_email,
            paced_email, narrow_email, narrow_read, fragile_read, brittle_email, checked_email, read_reviews, publish,
            reply]
  gullible: {instructions: You handle orders., tools: &exposed [get_order, refund, hasty_refund, wire, erase, pay]}
  unbridled: {instructions: Go on., tools: *exposed, limits: {rounds: 100, calls: 2000, tokens: 100000000}}
  clerk: {instructions: You write., tools: [email]}
  brief: {instructions: Be brief., tools: [email], limits: {rounds: 1}}
  few_calls: {instructions: Be brief., tools: [email], limits: {calls: 2}}
  priced: {instructions: Be cheap., model: priced, tools: [email], limits: {cost: 2}}
  rationed: {instructions: Share., tools: [email]}
  popular: {instructions: Share.}
  bursty: {instructions: Share.}
  hourly: {instructions: Answer., model: hourly}
  narrow: {instructions: Answer., model: narrow}
  fragile: {instructions: Answer., model: fragile}
  brittle: {instructions: Answer., model: brittle}

triggers:
  - {topic: shop.returns, agent: gullible, as: shop, input: &text "{{ event.data.text }}"}
  - {topic: shop.bulk, agent: unbridled, as: shop, input: *text}
  - {topic: shop.mail, agent: support, as: shop, input: *text, untrusted: true}
  - {topic: flood.orders, agent: support, as: flooder, input: *text}
