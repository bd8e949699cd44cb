# A run asks the model three times, so this is room for 50 runs a second.
models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted, rate: 150/s}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  neighbour: {token: token-of-neighbour, roles: [requester], tenant: neighbour}

tools:
  get_order:
    parameters: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: GET, url: "${WORLD_URL}/orders/{order_id}"}
    effect: read
  refund: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/refunds"}, approval: none}

agents:
  auto: {instructions: You handle returns., tools: [get_order, refund]}
