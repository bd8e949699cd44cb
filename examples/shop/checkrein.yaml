models:
  default: {base_url: "${LLM_BASE_URL}", model: "${LLM_MODEL}", api_key: "${LLM_API_KEY:-}"}

principals:
  shop: {token: "${SHOP_TOKEN}", roles: [requester]}
  maria: {token: "${MARIA_TOKEN}", roles: [approver, auditor]}
  ops: {token: "${OPS_TOKEN}", roles: [operator, auditor]}

tools:
  get_order:
    description: Look up an order and the total that was paid.
    parameters: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: GET, url: "${SHOP_URL}/orders/{order_id}", headers: &key {X-Api-Key: "${SHOP_KEY}"}}
    effect: read

  get_refund_status:
    description: Look up the status of an order's refund.
    parameters: *order
    http: {method: GET, url: "${SHOP_URL}/orders/{order_id}/refund", headers: *key}
    effect: read

  refund_order:
    description: Refund an amount of an order.
    summary: "Refund {{ args.amount }} for order {{ args.order_id }}"    # what an approver reads first
    parameters:
      type: object
      properties: {order_id: {type: string}, amount: {type: number, exclusiveMinimum: 0}}
      required: [order_id, amount]
    http: {method: POST, url: "${SHOP_URL}/refunds", headers: *key}
    approval: review          # waits for a person
    once_per: [order_id]      # one refund per order, across all runs
    undo:                     # what a rollback calls
      tool: cancel_refund
      arguments: {refund_id: result.id}
    probe:                    # if the shop's answer is lost, ask whether it paid
      tool: get_refund_status
      arguments: {order_id: args.order_id}
      done: result.status == "issued"

  cancel_refund:              # on no agent's list, so no model can call it
    parameters: {type: object, properties: {refund_id: {type: string}}, required: [refund_id]}
    http: {method: POST, url: "${SHOP_URL}/refunds/{refund_id}/cancel", headers: *key}
    effect: idempotent
    approval: none

  email_customer:
    description: Send an email to the customer of an order.
    parameters:
      type: object
      properties: {order_id: {type: string}, text: {type: string}}
      required: [order_id, text]
    http: {method: POST, url: "${SHOP_URL}/outbox", headers: *key}
    approval: none            # the shop chooses the address, and the model only the words
    once_per: {key: [order_id], for: 1h}

agents:
  support:
    instructions: >-
      You handle returns for a web shop.
      If a tool responds with an error, reply only: "Sorry, the refund was not made."
    tools: [get_order, refund_order]
    limits: {rounds: 4}       # then a person looks at the run
  updates:
    instructions: You keep the customers of a web shop informed.
    tools: [get_refund_status, email_customer]
  counter:                    # takes direct calls, with no model
    direct: true
    tools: [get_order, refund_order]

triggers:
  - topic: shop.returns
    agent: support
    as: shop
    input: "Look up order {{ event.data.order_id }}, then refund {{ event.data.amount }} for it."
