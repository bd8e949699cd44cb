models:
  default: {base_url: "${MODELS_URL}/default", model: plain, attempts: 2, breaker: false}
  hasty: {base_url: "${MODELS_URL}/hasty", model: plain, attempts: 1, timeout: 500ms, stream: true, breaker: false}
  streamed: {base_url: "${MODELS_URL}/streamed", model: plain, stream: true}
  unstreamed: {base_url: "${MODELS_URL}/unstreamed", model: plain, stream: false}
  first:
    base_url: ${MODELS_URL}/first
    model: thinker
    provider: deepseek
    attempts: 2
    breaker: false
    prices: {input: 1000, output: 1000}
    fallbacks: [second, third]
  second:
    base_url: ${MODELS_URL}/second
    model: signer
    provider: gemini
    attempts: 1
    breaker: false
    headers: {X-Team-Key: second-secret}
    prices: {input: 10, output: 100}
  third:
    base_url: ${MODELS_URL}/third
    model: small
    provider: ollama
    attempts: 1
    breaker: false
    prices: {input: 0, output: 0}
  fragile:
    base_url: ${MODELS_URL}/fragile
    model: plain
    breaker: {failures: 1, pause: 1h}
    fallbacks: [default]

principals:
  shop: {token: token-of-shop, roles: [requester]}
  other: {token: token-of-other, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}

tools:
  look:
    description: Look an order up by its id.
    parameters: {type: object, properties: {order_id: {type: string}, email: {type: string}}}
    http: {method: GET, url: "${WORLD_URL}/api/look"}
    effect: read
  pay:
    description: Pay an amount for an order.
    parameters:
      type: object
      properties: {order_id: {type: string}, amount: {$ref: "#/$defs/amount"}}
      $defs: {amount: {type: number, maximum: 500}}
    http: {method: POST, url: "${WORLD_URL}/api/pay"}

agents:
  support: {instructions: Help., tools: [look, pay]}
  hasty: {instructions: Help., tools: [look, pay], model: hasty}
  streamed: {instructions: Help., model: streamed}
  unstreamed: {instructions: Help., model: unstreamed}
  backed: {instructions: Help., tools: [look, pay], model: first}
  fragile: {instructions: Help., model: fragile}
