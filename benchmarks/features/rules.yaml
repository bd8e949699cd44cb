# Nothing is sent: the benchmark answers for the target.
models:
  default: {base_url: "http://model.invalid/v1", model: scripted}

principals:
  shop: {token: token-of-shop, roles: [requester]}

tools:
  plain: &refund
    parameters:
      type: object
      properties:
        order_id: {type: string}
        amount: {type: number}
        currency: {type: string}
        reason: {type: string}
        items: {type: array, items: {type: string}}
      required: [order_id, amount, currency, reason, items]
    http: {method: POST, url: "http://target.invalid/refunds"}
    approval: none
  ruled:
    <<: *refund
    rules:
      - {when: args.amount <= 0, then: deny}
      - {when: args.amount > 500, then: review}
      - {when: args.amount * 1.2 > 5000, then: strict}
      - {when: '!(args.currency in ["EUR", "USD", "GBP"])', then: deny}
      - {when: 'args.currency != "EUR" && args.amount > 100', then: review}
      - {when: '!args.order_id.matches("^order-[0-9]+$")', then: deny}
      - {when: size(args.reason) > 200, then: deny}
      - {when: 'args.reason.contains("goodwill")', then: confirm}
      - {when: size(args.items) > 20, then: review}
      - {when: 'args.items.exists(item, item.startsWith("gift-"))', then: deny}

agents:
  clerk: {instructions: You handle returns., tools: [plain, ruled]}
