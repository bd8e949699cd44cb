# Every address is a server of the tests' own.
models:
  default: {base_url: "${WORLD_URL}/llm", model: scripted}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  maria: {token: token-of-maria, roles: [approver]}
  fay: {token: token-of-fay, roles: [approver, finance]}
  ops: {token: token-of-ops, roles: [operator]}
  auditor: {token: token-of-auditor, roles: [auditor]}
  rival: {token: token-of-rival, roles: [requester], tenant: other}
  postie: {token: token-of-postie, roles: [requester], tenant: post}

approval_systems:
  desk: {secret: "${DESK_SECRET}", roles: [approver], webhook: "${HOOKS_URL}/desk?key=hush-desk"}
  rival_desk: {secret: "${RIVAL_SECRET}", roles: [approver], tenant: other, webhook: "${HOOKS_URL}/rival_desk"}
  tickets: {secret: "${TICKETS_SECRET}", roles: [approver]}

notifications:
  chat:
    webhook:
      url: "${HOOKS_URL}/chat?key=hush-chat"
      headers: {Authorization: Bearer hush-header}
      body: &body {run: "{{ run_id }}", event: "{{ event }}", text: "{{ summary }}", key: hush-body, urgent: true}
  rival_chat: {tenant: other, webhook: {url: "${HOOKS_URL}/rival_chat", body: *body}}
  finance: {roles: [finance], events: [requested, approved], webhook: {url: "${HOOKS_URL}/finance", body: *body}}
  board: {roles: [board], webhook: {url: "${HOOKS_URL}/board", body: *body}}
  customers: {roles: [requester], webhook: {url: "${HOOKS_URL}/customers", body: *body}}
  bot:
    retry_for: 1s
    webhook: {url: "${HOOKS_URL}/bot?key=hush-bot", body: *body, delivered_when: response.code == 0}
  mail:
    tenant: post
    email:
      host: 127.0.0.1
      port: "${SMTP_PORT}"
      username: checkrein
      password: hush-password
      from: checkrein@example.com
      to: [ana@example.com, busy@example.com]
      subject: "{{ title }} {{ arguments }}"
  impostor:
    tenant: post
    retry_for: 1ms
    email: &email
      {host: 127.0.0.1, port: "${IMPOSTOR_PORT}", username: a, password: hush, from: a@example.com, to: [b@example.com]}
  implicit: {tenant: post, email: {<<: *email, port: "${IMPLICIT_PORT}", tls: implicit}}
  cleartext: {tenant: post, retry_for: 1ms, email: {<<: *email, port: "${CLEARTEXT_PORT}"}}

tools:
  get_order:
    parameters: &order
      type: object
      properties: {order_id: {type: string}, account: {type: integer}, note: {type: string}}
      required: [order_id]
    http: {method: GET, url: "${WORLD_URL}/api/get_order/{order_id}"}
    effect: read
  refund:
    parameters: *order
    http: &refund {method: POST, url: "${WORLD_URL}/api/refund"}
    facts:
      order: {tool: get_order, arguments: {order_id: args.order_id}}
    rules:
      - {name: other-account, when: has(args.account), then: review, reason: it goes to another account}
  wire: {parameters: *order, http: *refund, approvers: [finance], escalation: {after: 500ms, to: [board]}}
  nag: {parameters: *order, http: *refund, remind_every: 1s}
  cancel: {parameters: *order, http: *refund, approval: confirm}

agents:
  support: {instructions: You handle orders., tools: [refund, wire, nag, cancel]}
