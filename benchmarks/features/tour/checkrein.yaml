# The tour adds the agents that route, their tools, and a trigger for each agent.
models:
  default: {base_url: "${TARGETS_URL}/llm", model: scripted, window: 1000000}

principals:
  shop: {token: token-of-shop, roles: [requester]}
  staff: {token: token-of-staff, roles: [approver, operator, auditor]}

# Each tool that takes `text` gives it back.
tools:
  http:
    parameters: &text {type: object, properties: {text: {type: string}}, required: [text]}
    http: {method: POST, url: "${TARGETS_URL}/echo"}
    effect: read
  openapi: {openapi: {spec: echo.openapi.json, operation: echo, base_url: "${TARGETS_URL}"}, effect: read}
  python: {python: "echo_function:echo", effect: read}
  sandbox: {python: "echo_function:echo", effect: read, sandbox: true}
  command: {parameters: *text, command: [cat], effect: read}
  sql: {parameters: *text, sql: {database: "${DATABASE}", statement: "SELECT :text AS text"}, effect: read}
  query: {sql: {database: "${DATABASE}", tables: [orders], max_rows: 1000}}
  email:
    email: {host: 127.0.0.1, port: "${SMTP_PORT}", tls: none, from: agent@example.com, to: ["*@example.com"]}
    approval: none
  mcp: {parameters: *text, mcp: {url: "${MCP_URL}", tool: echo, pin: "${MCP_PIN}"}, effect: read}
  mcp_stdio: {parameters: *text, mcp: {command: ["${PYTHON}", echo_server.py], tool: echo, pin: "${MCP_PIN}"}, effect: read}
  long_result: &rows
    parameters: {type: object, properties: {rows: {type: integer}}, required: [rows]}
    http: {method: GET, url: "${TARGETS_URL}/rows/{rows}"}
    effect: read
  sifted_result:
    <<: *rows
    http: {method: GET, url: "${TARGETS_URL}/rows/{rows}", headers: {Authorization: Bearer key-of-the-tour}}
    errors: [{when: body.error == "locked", message: It is locked.}, {when: has(body.fault), message: It failed.}]
    select: [rows.id, rows.total]
  ruled:
    parameters: {type: object, properties: {items: {type: array, items: {type: object}}}, required: [items]}
    http: {method: POST, url: "${TARGETS_URL}/echo"}
    effect: read
    rules:
      - {when: size(args.items) == 0, then: deny}
      - {when: 'args.items.exists(each, each.item.startsWith("gift-"))', then: deny}
      - {when: '!args.items.all(each, each.total < 1000)', then: review}
  reviewed: {parameters: *text, http: {method: POST, url: "${TARGETS_URL}/echo"}, approval: review}
  delegate: {description: Hand a task over., agent: tools}

agents:
  tools:
    instructions: &follow You follow the script.
    direct: true
    tools: [http, openapi, python, sandbox, command, sql, query, email, mcp, mcp_stdio, long_result, sifted_result, ruled, reviewed]
    limits: &ample {rounds: 200, tokens: 10000000}
  talking: {instructions: *follow, limits: *ample}
  planning: {instructions: *follow, tools: [http], plan: true, limits: *ample}
  delegating: {instructions: *follow, tools: [delegate], limits: *ample}
  remembering: {instructions: *follow, memory: {user: context.customer}, limits: *ample}
