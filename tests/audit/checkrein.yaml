models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted, api_key: planted-model-key, extra_body: {a: planted-extra}}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}
  rival: {token: token-of-rival, roles: [auditor], tenant: other}

tools:
  refund:
    parameters: {type: object, properties: {order_id: {type: string}, amount: {type: number}}}
    http: {method: POST, url: "${WORLD_URL}/api/refund?shop=planted-query", headers: {X-Shop: planted-header}}
    rules: [{when: "args.amount > 500", then: deny}]

agents:
  support: {instructions: You handle returns., tools: [refund]}

audit: {checkpoint_every: 1s}
