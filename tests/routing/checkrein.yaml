models:
  default: {base_url: "${ROUTING_LLM_URL}", model: chat}
  small:
    base_url: ${EMBEDDINGS_URL}
    model: mini
    api_key: key-of-the-embedder
    headers: {X-Team: shop}
    extra_body: {dimensions: 5}

principals:
  shop: {token: "${ROUTING_TOKEN}", roles: [requester]}

tools:
  getOrderStatus:
    description: Tell how far along a purchase is.
    http: &shop {method: POST, url: "${ROUTING_SHOP_URL}/act", headers: {X-Key: "${ROUTING_KEY}"}}
  refund_order:
    description: Repay what a customer was charged.
    parameters:
      type: object
      properties:
        why: {type: string, enum: [damaged, late]}
        lines: {type: array, items: {type: object, properties: {sku: {type: string, description: Its barcode.}}}}
        account: {type: string, description: The secret ledger.}
    bind: {account: "'${ROUTING_KEY}'"}
    rules: [{when: "size(args.lines) > ${ROUTING_MAX_LINES}", then: deny}]
    undo: {tool: close_shop}
    http: *shop
  track_parcel: {description: Follow a shipment on its way., http: *shop}
  send_invoice: {description: 给客户开具并发送发票。, http: *shop}
  change_address: {description: 修改订单的收货地址。, http: *shop}
  pay_supplier: {description: Wire funds to a vendor., roles: [finance], http: *shop}
  close_shop: {description: "Shut ${ROUTING_SHOP_NAME} for good.", http: *shop}

agents:
  words:
    instructions: You work for ${ROUTING_SHOP_NAME}.
    tools: &listed [getOrderStatus, refund_order, track_parcel, send_invoice, change_address, pay_supplier]
    routing: {top: 2}
  blended:
    instructions: You help customers.
    tools: *listed
    routing: {top: 2, embeddings: small, timeout: 60s}
  hurried:
    instructions: You help customers.
    tools: *listed
    routing: {top: 2, embeddings: small, timeout: 50ms}
  unrouted:
    instructions: You help customers.
    tools: *listed
