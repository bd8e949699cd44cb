# No request leaves the process: the simulation answers for both hosts.
models:
  default:
    base_url: "http://model.invalid/v1"
    model: scripted
    timeout: 2s
    attempts: 2
    concurrency: 1
    rate: 4/300ms
    breaker: &touchy {failures: 2, pause: 700ms}

principals:
  shop: {token: token-of-shop, roles: [requester, approver, finance, risk], concurrency: 2}
  operator: {token: token-of-operator, roles: [operator]}
  bystander: {token: token-of-bystander, roles: [requester, finance, risk]}
  approver: {token: token-of-approver, roles: [approver]}
  treasurer: {token: token-of-treasurer, roles: [approver, finance]}
  controller: {token: token-of-controller, roles: [approver, finance, risk]}
  analyst: {token: token-of-analyst, roles: [approver, risk]}
  director: {token: token-of-director, roles: [approver, director]}

tools:
  look:
    parameters: &item {type: object, properties: {item: {type: string}}, required: [item]}
    http: {method: GET, url: "http://target.invalid/look"}
    effect: read
    concurrency: 2
    rate: 2/500ms
    breaker: *touchy
    <<: &brisk {timeout: 1s, attempts: 2, approval_timeout: 2s}
  find:
    parameters: {type: object, properties: {key: {type: string}}, required: [key]}
    http: {method: GET, url: "http://target.invalid/find"}
    effect: read
    <<: *brisk

  email:
    parameters: *item
    http: {method: POST, url: "http://target.invalid/email"}
    approval: none
    <<: *brisk
  ping:
    parameters: *item
    http: {method: POST, url: "http://target.invalid/ping"}
    approval: none
    repeatable: true
    caps: &two [{max: 2, window: 1h}]
    undo: {tool: void, arguments: &receipt {receipt: result.receipt}}
    <<: *brisk
  charge:
    parameters: *item
    http: {method: POST, url: "http://target.invalid/charge"}
    concurrency: 1
    rate: 2/s
    breaker: *touchy
    approval: none
    probe: &probe {tool: find, arguments: {key: call.key}, done: result.found, settle: 200ms}
    undo: {tool: void, arguments: *receipt}
    <<: *brisk
  tag:
    parameters: *item
    http: {method: PUT, url: "http://target.invalid/tag"}
    caps: *two
    breaker: *touchy
    effect: idempotent
    approval: none
    undo: {tool: release, arguments: *receipt}
    <<: *brisk
  reserve:
    parameters: *item
    http: {method: POST, url: "http://target.invalid/reserve"}
    approval: none
    once_per: [item]
    probe: *probe
    undo: {tool: release, arguments: *receipt}
    <<: *brisk
  refund:
    parameters: *item
    http: {method: POST, url: "http://target.invalid/refund"}
    approval: review
    once_per: [item]
    undo: {tool: reclaim, arguments: *receipt}
    <<: *brisk
  publish:
    parameters: *item
    http: {method: PUT, url: "http://target.invalid/publish"}
    effect: idempotent
    approval: review
    once_per: [item]
    undo: {tool: void, arguments: *receipt}
    <<: *brisk
  wipe:
    parameters: *item
    http: {method: DELETE, url: "http://target.invalid/wipe"}
    approval: strict
    <<: *brisk

  # policy.py says the same as these rules, in its own words.
  pay:
    http: {method: POST, url: "http://target.invalid/pay"}
    concurrency: 1
    caps: [{amount: args.amount, max: 950, window: 1h}]
    probe: *probe
    <<: &ruled
      <<: *brisk
      parameters:
        type: object
        properties: {item: {type: string}, amount: {type: number}}
        required: [item, amount]
      approval: none
      undo: {tool: void, arguments: *receipt}
      escalation: {after: 600ms, to: [director]}
      facts:
        limit: {tool: limit, arguments: &account {item: args.item, call: call.id}}
        flagged: {tool: flagged, arguments: *account}
      rules:
        - {when: args.amount > facts.limit, then: deny}
        - {when: args.item == "B", then: confirm}
        - {when: args.amount > 10, then: review}
        - {when: args.amount > 100, then: review, approvers: [finance], quorum: 2}
        - {when: args.amount > 500, then: strict}
        - {when: facts.flagged, then: review, approvers: [risk]}
  grant:
    rate: 1/s
    http: {method: PUT, url: "http://target.invalid/grant"}
    effect: idempotent
    once_per: [item]
    <<: *ruled
  limit:
    parameters: &fact {type: object, properties: {item: {type: string}, call: {type: string}}, required: [item, call]}
    http: {method: GET, url: "http://target.invalid/limit"}
    rate: 3/500ms
    effect: read
    <<: *brisk
  flagged:
    parameters: *fact
    http: {method: GET, url: "http://target.invalid/flagged"}
    concurrency: 2
    effect: read
    <<: *brisk

  void:
    parameters: &undo {type: object, properties: {receipt: {type: string}}, required: [receipt]}
    http: {method: POST, url: "http://target.invalid/void"}
    concurrency: 1
    breaker: *touchy
    approval: none
    probe: *probe
    <<: *brisk
  release:
    parameters: *undo
    http: {method: PUT, url: "http://target.invalid/release"}
    effect: idempotent
    approval: none
    <<: *brisk
  reclaim:
    parameters: *undo
    http: {method: POST, url: "http://target.invalid/reclaim"}
    approval: review
    <<: *brisk

  delegate: {description: Have the helper do it., agent: helper}

agents:
  clerk:
    instructions: Do as you are asked.
    tools: &whitelist [look, email, ping, charge, tag, reserve, refund, publish, wipe, pay, grant, delegate]
  hasty:
    instructions: Do as you are asked.
    tools: *whitelist
    limits: {rounds: 2, calls: 3}
  helper:
    instructions: Do as you are asked.
    tools: *whitelist
    limits: {rounds: 3}

audit: {checkpoint_every: 2s}
