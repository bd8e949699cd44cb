models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}

tools:
  look:
    openapi:
      spec: shop.yaml
      operation: look
      base_url: ${WORLD_URL}
      oauth: {token_url: "${TOKEN_URL}", client_id: shop, client_secret: "${CLIENT_SECRET}"}
    bind: {action: "'look'"}
    select: [lines.name]
  pay:
    openapi: {spec: shop.yaml, operation: act, base_url: "${WORLD_URL}"}
    bind: {action: "'pay'"}
    select: [order_id]
    facts:
      order: {tool: look, arguments: {order_id: args.order_id}}
    rules:
      - {when: "facts.order.id == ''", then: deny}
    undo: {tool: unpay, arguments: {order_id: args.order_id, payment: result.id}}
    errors:
      - {when: "status != 200", message: The bank is closed., as: closed, nothing_happened: true}
  unpay:
    openapi: {spec: shop.yaml, operation: act, base_url: "${WORLD_URL}"}
    bind: {action: "'unpay'"}
    approval: none

agents:
  support: {instructions: Help., tools: [look, pay]}
