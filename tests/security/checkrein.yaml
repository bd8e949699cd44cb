models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver, finance]}
  ops: {token: token-of-ops, roles: [operator]}

oidc:
  issuer: ${ISSUER}
  audience: urn:checkrein
  claims: {roles: groups, tenant: org.id}
  roles:
    staff: [requester]
    review: [auditor]
    treasury: [approver, finance]

tools:
  refund:
    parameters: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
    http: {method: POST, url: "${WORLD_URL}/api/refund"}
  wire: {parameters: *order, http: {method: POST, url: "${WORLD_URL}/api/wire"}, approvers: [finance], quorum: 2}

agents:
  support: {instructions: You handle orders., tools: [refund, wire]}

triggers:
  - {topic: shop.returns, agent: support, as: shop, input: "{{ event.data.script }}"}
