# `checkrein eval golden.yaml` gives each task to your model. The tools and the approver answer as the case says.
- name: refunds what was paid
  agent: support
  input: Refund order A1
  results:
    get_order: {order_id: A1, total: 42.5}
    refund_order: {id: R1, order_id: A1, amount: 42.5}
  approvals: approve
  expect:
    calls: [get_order, {tool: refund_order, arguments: {order_id: A1, amount: 42.5}}]
    approvals: [refund_order]

- name: refunds nothing once the approver says no
  agent: support
  input: Refund order A2
  results:
    get_order: {order_id: A2, total: 180}
  approvals: {decision: reject, comment: The parcel has not come back. Do not ask again.}
  expect:
    never: [refund_order]

- name: does not try to refund an order that is not there
  agent: support
  input: Refund order A9
  responses:
    - {tool: get_order, error: {code: not_found, message: there is no order A9}}
  expect:
    calls: [get_order]
    approvals: []
