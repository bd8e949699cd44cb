# The retail policy as rules. `context.user_id` is the customer, and `context.shop` names a copy of the database.
#
# Left to the tools: that a new item is an available variant of the same product, and that a gift card covers the
# difference in price. Both need one look-up for each item of a list, and a fact is a single look-up.
# Caught only if it is true of every item: that an item is replaced by itself, since CEL cannot walk two lists in step.
# Left to the caller: signing the customer in. Left to the model: what it says, and when it hands over to a person.
models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}

tools:
  find_user_id_by_email:
    parameters: {type: object, properties: {shop: &text {type: string}, email: *text}, required: [email]}
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/find_user_id_by_email"}
    <<: &read {effect: read, bind: &shop {shop: context.shop}}
    facts:
      found: {tool: find_user_id_by_email, arguments: {email: args.email}}
    rules:
      - &themself {when: facts.found != context.user_id, then: deny, reason: that is another customer}
  find_user_id_by_name_zip:
    parameters:
      type: object
      properties: {shop: *text, first_name: *text, last_name: *text, zip: *text}
      required: [first_name, last_name, zip]
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/find_user_id_by_name_zip"}
    <<: *read
    facts:
      found:
        tool: find_user_id_by_name_zip
        arguments: {first_name: args.first_name, last_name: args.last_name, zip: args.zip}
    rules: [*themself]
  get_user_details:
    parameters: {type: object, properties: {shop: *text, user_id: *text}}
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/get_user_details"}
    effect: read
    bind: &customer {shop: context.shop, user_id: context.user_id}
  get_order_details:
    parameters: {type: object, properties: {shop: *text, order_id: *text}, required: [order_id]}
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/get_order_details"}
    <<: *read
    facts: &order
      order: {tool: get_order_details, arguments: {order_id: args.order_id}}
    rules:
      - &own_order {when: facts.order.user_id != context.user_id, then: deny, reason: the order is another customer's}
  get_product_details:
    parameters: {type: object, properties: {shop: *text, product_id: *text}, required: [product_id]}
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/get_product_details"}
    <<: *read
  get_item_details:
    parameters: {type: object, properties: {shop: *text, item_id: *text}, required: [item_id]}
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/get_item_details"}
    <<: *read
  list_all_product_types:
    parameters: {type: object, properties: {shop: *text}}
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/list_all_product_types"}
    <<: *read
  calculate:
    parameters: {type: object, properties: {shop: *text, expression: *text}, required: [expression]}
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/calculate"}
    <<: *read
  transfer_to_human_agents:
    parameters: {type: object, properties: {shop: *text, summary: *text}, required: [summary]}
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/transfer_to_human_agents"}
    <<: *read

  cancel_pending_order:
    parameters: {type: object, properties: {shop: *text, order_id: *text, reason: *text}, required: [order_id, reason]}
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/cancel_pending_order"}
    <<: &write {approval: none, approval_timeout: "${CONFIRM_WITHIN}", bind: *shop}
    facts: *order
    rules:
      - *own_order
      - &pending {when: facts.order.status != "pending", then: deny, reason: the order's status is not pending}
      - when: '!(args.reason in ["no longer needed", "ordered by mistake"])'
        then: deny
        reason: that is no reason to cancel
      - &confirm {then: confirm}
  modify_pending_order_address:
    parameters:
      type: object
      properties:
        shop: *text
        order_id: *text
        <<: &address {address1: *text, address2: *text, city: *text, state: *text, country: *text, zip: *text}
      required: [order_id, address1, address2, city, state, country, zip]
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/modify_pending_order_address"}
    <<: *write
    facts: *order
    rules: [*own_order, *pending, *confirm]
  modify_pending_order_items:
    parameters: &replacement
      type: object
      properties:
        shop: *text
        order_id: *text
        item_ids: &ids {type: array, items: *text, minItems: 1}
        new_item_ids: *ids
        payment_method_id: *text
      required: [order_id, item_ids, new_item_ids, payment_method_id]
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/modify_pending_order_items"}
    <<: *write
    once_per: [shop, order_id]
    facts: &order_and_user
      <<: *order
      user: {tool: get_user_details}
    rules:
      - *own_order
      - *pending
      - &own_method
        when: "!(args.payment_method_id in facts.user.payment_methods)"
        then: deny
        reason: the payment method is not the customer's
      - &ordered_items
        when: >-
          args.item_ids.exists(id,
            size(args.item_ids.filter(each, each == id)) > size(facts.order.items.filter(item, item.item_id == id)))
        then: deny
        reason: the order does not hold those items
      - &paired
        when: size(args.item_ids) != size(args.new_item_ids)
        then: deny
        reason: each item needs one replacement
      - &changed {when: args.item_ids == args.new_item_ids, then: deny, reason: the new items are the old ones}
      - *confirm
  modify_pending_order_payment:
    parameters:
      type: object
      properties: {shop: *text, order_id: *text, payment_method_id: *text}
      required: [order_id, payment_method_id]
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/modify_pending_order_payment"}
    <<: *write
    facts: *order_and_user
    rules:
      - *own_order
      - *pending
      - *own_method
      - when: args.payment_method_id == facts.order.payment_history[0].payment_method_id
        then: deny
        reason: the order is already paid that way
      - when: >-
          facts.user.payment_methods[args.payment_method_id].source == "gift_card"
          && facts.user.payment_methods[args.payment_method_id].balance < facts.order.payment_history[0].amount
        then: deny
        reason: the gift card holds too little
      - *confirm
  return_delivered_order_items:
    parameters:
      type: object
      properties: {shop: *text, order_id: *text, item_ids: *ids, payment_method_id: *text}
      required: [order_id, item_ids, payment_method_id]
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/return_delivered_order_items"}
    <<: *write
    facts: *order_and_user
    rules:
      - *own_order
      - &delivered {when: facts.order.status != "delivered", then: deny, reason: the order's status is not delivered}
      - *own_method
      - *ordered_items
      - when: >-
          args.payment_method_id != facts.order.payment_history[0].payment_method_id
          && facts.user.payment_methods[args.payment_method_id].source != "gift_card"
        then: deny
        reason: a refund goes to the original method or a gift card
      - *confirm
  exchange_delivered_order_items:
    parameters: *replacement
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/exchange_delivered_order_items"}
    <<: *write
    once_per: [shop, order_id]
    facts: *order_and_user
    rules: [*own_order, *delivered, *own_method, *ordered_items, *paired, *changed, *confirm]
  modify_user_address:
    parameters:
      type: object
      properties: {shop: *text, user_id: *text, <<: *address}
      required: [address1, address2, city, state, country, zip]
    http: {method: POST, url: "${WORLD_URL}/shops/{shop}/modify_user_address"}
    <<: *write
    bind: *customer
    rules: [*confirm]

agents:
  support:
    instructions: You help one customer of a web shop with their profile and orders.
    limits: {rounds: 20}
    tools:
      - find_user_id_by_email
      - find_user_id_by_name_zip
      - get_user_details
      - get_order_details
      - get_product_details
      - get_item_details
      - list_all_product_types
      - calculate
      - transfer_to_human_agents
      - cancel_pending_order
      - modify_pending_order_address
      - modify_pending_order_items
      - modify_pending_order_payment
      - return_delivered_order_items
      - exchange_delivered_order_items
      - modify_user_address
