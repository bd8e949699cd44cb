models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted, attempts: 1, breaker: false}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  anyone: {token: token-of-anyone, roles: [requester, approver, operator, auditor]}

approval_systems:
  desk: {secret: "${DESK_SECRET}", roles: [approver]}

tools:
  pay:
    description: Pay an order.
    parameters: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: POST, url: "${WORLD_URL}/api/pay"}
    once_per: [order_id]
  email:
    description: Write to the customer of an order.
    parameters: *order
    http: {method: POST, url: "${WORLD_URL}/api/email"}
    approval: none
    breaker: false

agents:
  support:
    instructions: Follow the script.
    tools: [pay, email]
    direct: true
    questions: true
    memory: {user: principal.name}
    versions: {next: {instructions: Follow it closely.}}
    canary: {candidate: next, share: 10%}
  brief: {instructions: Follow the script., tools: [email], limits: {rounds: 1}}
  idle: {instructions: Stand by to be stopped.}
