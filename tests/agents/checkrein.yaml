models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}
  small: {base_url: "${WORLD_URL}/llm", model: scripted, window: 4000}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  kiosk: {token: token-of-kiosk, roles: [requester], concurrency: 1}
  branch: {token: token-of-branch, roles: [requester, manager]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}
  rival: {token: token-of-rival, roles: [requester, operator], tenant: other}

tools:
  get_order:
    description: Look up an order.
    parameters: &order
      type: object
      properties: {order_id: {type: string}, note: {type: string}}
      required: [order_id]
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
  get_lines:
    parameters: *order
    http: {method: GET, url: "${WORLD_URL}/api/get_lines/{order_id}"}
    effect: read
    select: [lines]
  read_ticket:
    description: Read what a customer wrote.
    parameters: *order
    http: {method: GET, url: "${WORLD_URL}/api/read_ticket/{order_id}"}
    effect: read
    untrusted: true
  email:
    description: Send the customer a letter.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/email"}
    approval: none
  refund: {description: Pay money back., parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/refund"}}
  wire: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/wire"}, approval: strict}
  reprice:
    description: Change the price of a product.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/reprice"}
    approval: none
    roles: [manager]
  charge:
    description: Debit a card.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/charge"}
    approval: none
    undo: {tool: void, arguments: {order_id: args.order_id, note: args.note}}
  void: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/void"}, approval: none}
  ask_helper: {description: Have the helper do something., agent: helper}

agents:
  support:
    instructions: You handle orders.
    tools: [get_order, get_lines, read_ticket, email, refund, charge]
    limits: {rounds: 20}
  curious: {instructions: Ask., tools: [email], questions: true}
  impatient: {instructions: Ask., questions: {timeout: 200ms}}
  planner: {instructions: Plan., tools: [get_order, email, refund], plan: true, limits: {rounds: 20}}
  supervised: {instructions: Plan., tools: [email, refund], plan: {approval: review}}
  boss: {instructions: Delegate., tools: [ask_helper, read_ticket, email, charge, wire], limits: {rounds: 30}}
  frugal: {instructions: Delegate., tools: [ask_helper], limits: {rounds: 3}}
  helper:
    instructions: Help.
    tools: [ask_helper, get_order, read_ticket, email, refund, charge, wire, reprice]
    questions: true
  keeper: &keeper {instructions: Remember., tools: [read_ticket, email], memory: {user: context.customer}}
  other_keeper: *keeper
  forgetful: {instructions: Remember., memory: {user: principal.name, for: 300ms}}
  cramped: {instructions: Go on., model: small, tools: [get_order, email], limits: {rounds: 60}}
  summariser:
    instructions: Go on.
    model: small
    tools: [get_order, email]
    limits: {rounds: 60}
    transcript: {summarise: true}
  routed: {instructions: Choose., tools: [get_order, read_ticket, email, refund, charge, reprice], routing: {top: 1}}
  exact:
    instructions: Answer.
    output_schema: {type: object, properties: {total: {type: integer}}, required: [total]}
