models:
  default: {base_url: "http://127.0.0.1:1/v1", model: small, api_key: "${SAMPLE_KEY:-}"}
principals:
  shop: {token: shop-0123456789, roles: [requester]}
  maria: {token: maria-0123456789, roles: [approver]}
tools:
  get_order:
    description: Look up one order, café included.
    parameters: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: GET, url: "http://127.0.0.1:1/orders/{order_id}"}
    effect: read
  refund_order:
    description: Refund an amount of an order.
    parameters:
      type: object
      properties: {order_id: {type: string}, amount: {type: number, exclusiveMinimum: 0}}
      required: [order_id, amount]
    http: {method: POST, url: "http://127.0.0.1:1/refunds"}
    timeout: 30s
    approval: review
    repeatable: false
    once_per: [order_id]
agents:
  support:
    instructions: You handle returns.
    tools: [get_order, refund_order]
    limits: {rounds: 10, tokens: 200000}
triggers:
  - topic: shop.returns
    when: event.data.reason == "damaged"
    agent: support
    as: shop
    input: "Refund order {{ event.data.order_id }}"
