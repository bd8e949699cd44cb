models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted, prices: {input: 3, output: 15}}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  kiosk: {token: token-of-kiosk, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver, finance]}
  chen: {token: token-of-chen, roles: [approver, finance]}
  intern: {token: token-of-intern, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}
  dana: {token: token-of-dana, roles: [requester, approver, finance, operator, auditor]}
  rival: {token: token-of-rival, tenant: other, roles: [requester, approver, finance, operator, auditor]}

oidc:
  issuer: ${ISSUER}
  audience: &audience https://checkrein.example
  roles: {treasury: [approver, finance]}

console:
  url: ${CONSOLE_URL}
  oidc: {client_id: local, client_secret: "${CLIENT_SECRET}", scope: openid api, parameters: {resource: *audience}}

notifications:
  chat:
    tenant: other
    webhook: {url: "${WORLD_URL}/api/notify/chat", body: {link: "{{ link }}", text: "{{ summary }}"}}

tools:
  get_order:
    description: Look up an order and the total that was paid.
    parameters: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
  refund_order:
    description: Refund an amount of an order.
    summary: >-
      Refund ${{ args.amount }} for order {{ args.order_id }}
      {% if args.customer_id is defined %}of customer {{ args.customer_id }}{% endif %}
    parameters:
      type: object
      properties:
        order_id: {type: string}
        amount: {type: number, exclusiveMinimum: 0, description: In dollars.}
        method: {enum: [original card, store credit]}
        customer_id: {type: integer}
        note: {type: string}
      required: [order_id, amount]
    http: {method: POST, url: "${WORLD_URL}/api/refund"}
    once_per: [order_id]
    undo: {tool: cancel_refund, arguments: {order_id: args.order_id, refund_id: result.id}}
    facts:
      order: {tool: get_order, arguments: {order_id: args.order_id}}
    rules:
      - {name: never above the total, when: has(facts.order.total) && args.amount > facts.order.total, then: deny, reason: more than was paid}
      - {name: large refunds, when: args.amount > 500, then: strict, approvers: [finance], quorum: 2, reason: Refunds over $500 need two people from finance.}
  cancel_refund:
    parameters: {type: object, properties: {order_id: {type: string}, refund_id: {type: string}}}
    http: {method: POST, url: "${WORLD_URL}/api/cancel_refund"}
    approval: none
  email_customer:
    description: Send an email to the customer of an order.
    parameters: {type: object, properties: {order_id: {type: string}, text: {type: string}}, required: [order_id]}
    http: {method: POST, url: "${WORLD_URL}/api/email"}
    timeout: 1h
    approval: none
  track_parcel:
    description: Ask the carrier where a parcel is.
    parameters: *order
    http: {method: GET, url: "${WORLD_URL}/api/track/{order_id}"}
    effect: read
    breaker: {failures: 1, pause: 1h}
  ask_billing: {agent: billing, description: Hand a question of money to the billing agent.}

agents:
  support:
    instructions: You handle returns for a web shop.
    tools: [get_order, refund_order, email_customer, track_parcel, ask_billing]
    questions: true
    limits: {rounds: 300, repeats: 300}
  billing:
    instructions: You handle refunds.
    tools: [refund_order]
    versions: {terse: {instructions: You handle refunds. Be brief.}}
    canary: {candidate: terse, share: 50%, withdraw_above: {failures: 5%, latency: 30s}}
  planning: {instructions: You plan before you act., tools: [get_order, ask_billing], plan: true}
  brief: {instructions: You answer quickly., tools: [email_customer], limits: {rounds: 1}}
