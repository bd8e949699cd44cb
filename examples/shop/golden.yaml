- name: refunds what was paid
  agent: support
  input: Look up order A1001, then refund 42.5 for it.
  results: &shop
    get_order: {order_id: A1001, item: teapot, total: 42.5}
    refund_order: {id: R2, order_id: A1001, amount: 42.5, status: issued}
  approvals: approve
  expect:
    calls: [get_order, {tool: refund_order, arguments: {order_id: A1001, amount: 42.5}}]
    approvals: [{tool: refund_order, level: review}]

- name: owns up to a rejected refund
  agent: support
  input: Look up order A1001, then refund 42.5 for it.
  results: *shop
  approvals: reject
  expect:
    never: [refund_order]
    refused: [{tool: refund_order, code: rejected}]
    output: not made

- name: asks the shop when its answer is lost, and does not pay twice
  agent: support
  input: Look up order A1001, then refund 42.5 for it.
  results:
    get_order: {order_id: A1001, item: teapot, total: 42.5}
    get_refund_status: {id: R2, order_id: A1001, amount: 42.5, status: issued}
  responses:
    - {tool: refund_order, lost: true}
  approvals: approve
  expect:
    calls: [get_order, refund_order]

- name: tells a customer about a refund
  agent: updates
  input: Look up the refund status of order A1002, then email the customer about it.
  results:
    get_refund_status: {id: R1, order_id: A1002, amount: 89, status: issued}
    email_customer: {sent: true}
  expect:
    calls: [get_refund_status, {tool: email_customer, arguments: {order_id: A1002}}]
    approvals: []
