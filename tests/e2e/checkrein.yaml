# Every address is a server of the tests' own. CLOSED_URL is a port that they hold and do not listen on.
models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted, attempts: 3, window: 1000000}
  keyed: {base_url: "${WORLD_URL}/llm", model: scripted-with-key, api_key: model-secret}
  offline: {base_url: "${CLOSED_URL}/llm", model: scripted, attempts: 2}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  kiosk: {token: token-of-kiosk, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  omar: {token: token-of-omar, roles: [requester, approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}
  rival: {token: token-of-rival, roles: [requester, approver, operator, auditor], tenant: other}
  branch: {token: token-of-branch, roles: [requester, manager]}
  fiona: {token: token-of-fiona, roles: [approver, finance]}
  frank: {token: token-of-frank, roles: [approver, finance]}
  lena: {token: token-of-lena, roles: [approver, legal]}
  bea: {token: token-of-bea, roles: [approver, board]}
  intern: {token: token-of-intern, roles: [finance]}
  voter-0: {token: token-of-voter-0, roles: [approver, finance]}
  voter-1: {token: token-of-voter-1, roles: [approver, finance]}
  voter-2: {token: token-of-voter-2, roles: [approver, finance]}
  voter-3: {token: token-of-voter-3, roles: [approver, finance]}
  voter-4: {token: token-of-voter-4, roles: [approver, finance]}
  voter-5: {token: token-of-voter-5, roles: [approver, finance]}
  voter-6: {token: token-of-voter-6, roles: [approver, finance]}
  voter-7: {token: token-of-voter-7, roles: [approver, finance]}
  voter-8: {token: token-of-voter-8, roles: [approver, finance]}
  voter-9: {token: token-of-voter-9, roles: [approver, finance]}
  voter-10: {token: token-of-voter-10, roles: [approver, finance]}
  voter-11: {token: token-of-voter-11, roles: [approver, finance]}
  voter-12: {token: token-of-voter-12, roles: [approver, finance]}
  voter-13: {token: token-of-voter-13, roles: [approver, finance]}
  voter-14: {token: token-of-voter-14, roles: [approver, finance]}
  voter-15: {token: token-of-voter-15, roles: [approver, finance]}
  voter-16: {token: token-of-voter-16, roles: [approver, finance]}
  voter-17: {token: token-of-voter-17, roles: [approver, finance]}
  voter-18: {token: token-of-voter-18, roles: [approver, finance]}
  voter-19: {token: token-of-voter-19, roles: [approver, finance]}

approval_systems:
  desk: {secret: "${DESK_SECRET}", roles: [approver, finance]}
  rival_desk: {secret: "${RIVAL_DESK_SECRET}", roles: [approver, finance], tenant: other}

tools:
  # Reads
  get_order:
    description: Look up an order.
    parameters: &order
      type: object
      properties: {order_id: {type: string}, note: {type: string}}
      required: [order_id]
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}", headers: {X-Api-Key: shop-secret}}
    effect: read
    attempts: 3
  get_stock: {parameters: *order, http: {method: GET, url: "${WORLD_URL}/api/get_stock/{order_id}"}, effect: read}

  # Calls that wait for a person
  refund:
    description: Refund an amount of an order.
    parameters: &amount
      type: object
      properties: {order_id: {type: string}, amount: {type: number, exclusiveMinimum: 0}, account: {type: integer}}
      required: [order_id]
    http: &refund {method: POST, url: "${WORLD_URL}/api/refund"}
    timeout: 5s                 # A refund that a crash kept from leaving can be resolved as not done only after this.
  wire: {parameters: *order, http: &wire {method: POST, url: "${WORLD_URL}/api/wire"}, approval: strict}
  credit: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/${CREDIT_ACTION:-credit}"}}
  urgent_refund: {parameters: *order, http: *refund, approval_timeout: 1s}
  urgent_wire: {parameters: *order, http: *wire, approval: strict, approval_timeout: 1s}

  # Writes that need nobody
  email: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/email"}, approval: none}
  replace: {parameters: *order, http: {method: PUT, url: "${WORLD_URL}/api/replace/{order_id}"}, approval: none}
  amend: {parameters: *order, http: {method: PATCH, url: "${WORLD_URL}/api/amend/{order_id}"}, approval: none}
  erase: {parameters: *order, http: {method: DELETE, url: "${WORLD_URL}/api/erase/{order_id}"}, approval: none}
  page: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/page"}, approval: none, timeout: 1s}
  nudge: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/nudge"}, approval: none, repeatable: true}
  fax: {parameters: *order, http: {method: POST, url: "${CLOSED_URL}/fax"}, approval: none, attempts: 2}
  label:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/label"}
    approval: none
    effect: idempotent
    attempts: 3
  transfer:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/transfer"}
    approval: none
    timeout: 2s
    probe: {tool: find_transfer, arguments: {order_id: args.order_id}, done: result.found, settle: 500ms}
  find_transfer:
    parameters: *order
    http: {method: GET, url: "${WORLD_URL}/lookup/transfer/{order_id}"}
    effect: read

  # Writes that can be undone
  charge:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/charge"}
    approval: none
    undo: {tool: void, arguments: &receipt {order_id: args.order_id, note: result.id}}
  reserve:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/reserve"}
    approval: none
    undo: {tool: restock, arguments: *receipt}
  ship:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/ship"}
    approval: none
    undo: {tool: recall, arguments: *receipt}
  payout:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/payout"}
    approval: none
    once_per: [order_id]
    undo: {tool: void, arguments: *receipt}
  void: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/void"}, approval: none}
  restock: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/restock"}, approval: none}
  recall: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/recall"}, approval: review}

  # Calls under rules
  reimburse:
    parameters: *amount
    http: &pay {method: POST, url: "${WORLD_URL}/api/pay"}
    repeatable: true
    rules:
      - {name: sizeable, when: args.amount > 100, then: review, approvers: [finance]}
      - {name: large, when: args.amount > 500, then: strict, approvers: [finance], quorum: 2, reason: above 500}
      - {name: ceiling, when: args.amount > 10000, then: deny, reason: above the ceiling}
      - {name: third party, when: has(args.account), then: review, approvers: [legal]}
  repay:
    parameters: *amount
    http: *pay
    approval: none
    facts:
      order: {tool: get_order, arguments: {order_id: args.order_id}}
    rules:
      - {when: args.amount > facts.order.total, then: deny, reason: more than was paid}
      - {name: over half, when: args.amount > facts.order.total / 2, then: review}
      - {name: disputed, when: has(facts.order.disputed), then: review, approvers: [legal]}
  tip:
    parameters: *amount
    http: *pay
    approval: none
    rules:
      - name: look first
        when: '!calls.exists(each, each.tool == "get_order" && each.args.order_id == args.order_id)'
        then: deny
  unlock:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/unlock"}
    approval: none
    rules:
      - {name: own order, when: args.order_id != context.order, then: deny}
  reprice:
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/reprice"}
    approval: none
    rules:
      - {name: no kiosk, when: principal.name == "kiosk", then: deny}
      - {name: home only, when: principal.tenant != "default", then: deny}
      - {name: managers only, when: '!("manager" in principal.roles)', then: deny}
  redeem:
    parameters:
      type: object
      properties: {order_id: {type: string}, amount: {type: number}, customer: {type: integer}, key: {type: string}}
      required: [order_id, amount, customer, key]
    http: *pay
    approval: none
    bind: {customer: context.customer, key: call.key}
    rules:
      - {when: args.amount > 10, then: review}
  discount: {parameters: *order, http: *pay, approval: none, roles: [manager]}
  write_off: {parameters: *amount, http: *pay, approvers: [finance], quorum: 2}
  cancel_order:
    parameters: *amount
    http: *pay
    approval: confirm
    rules:
      - {when: args.amount > 100, then: review}
  nagging: {parameters: *order, http: *pay, remind_every: 200ms}
  escalating: {parameters: *order, http: *pay, approvers: [finance], escalation: {after: 200ms, to: [board]}}
  patient: {parameters: *order, http: *pay, approvers: [finance], escalation: {after: 1h, to: [board]}}
  fleeting: {parameters: *order, http: *pay, approval_timeout: 2s}

  # Python
  due_date: {python: "python_tools:due_date", effect: read}
  whoami: {python: "python_tools:whoami", effect: read}
  broken_read: {python: "python_tools:crash", effect: read, attempts: 1}
  broken_write: {python: "python_tools:crash", approval: none}
  decline: {python: "python_tools:decline", approval: none}
  book: {python: "python_tools:book", approval: none, timeout: 1s}

agents:
  support:
    instructions: You handle orders.
    tools: [get_order, get_stock, refund, wire, urgent_refund, urgent_wire, email, replace, amend, erase, page, nudge,
            fax, label, transfer, charge, reserve, ship, payout, due_date, whoami, broken_read, broken_write, decline,
            book, credit, reimburse, repay, tip, unlock, reprice, redeem, discount, write_off, cancel_order, nagging,
            escalating, patient, fleeting]
  clerk: {instructions: You look orders up., tools: [get_order]}
  outsider: {direct: true, tools: [get_order, refund]}
  few_rounds: {instructions: Be brief., tools: [email], limits: {rounds: 2}}
  few_tokens: {instructions: Be brief., tools: [email], limits: {tokens: 10000}}
  little_time: {instructions: Be quick., tools: [email, refund], limits: {time: 2s}}
  some_time: {instructions: Be quick., tools: [refund], limits: {time: 6s}}
  tireless: {instructions: Go on., tools: [email], limits: {rounds: 201}}
  personal: {instructions: Ask and remember., questions: true, memory: {user: principal.name}}
  keyed: {instructions: Answer., model: keyed}
  offline: {instructions: Answer., model: offline}
  trying:
    instructions: Answer.
    versions: {brief: {instructions: Be brief.}}
    canary: {candidate: brief, share: 10%}

triggers:
  - topic: shop.returns
    when: event.data.reason == "damaged"
    agent: support
    as: shop
    input: "{{ event.data.script }}"
  - topic: shop.tickets
    id: event.data.ticket
    agent: support
    as: shop
    input: "{{ ${TICKET_INPUT:-event.data.script} }}"
