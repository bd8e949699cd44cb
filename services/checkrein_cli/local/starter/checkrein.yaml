# yaml-language-server: $schema=./checkrein.schema.json
# Values written as ${NAME} come from the environment, or from the .env file beside this one.
models:
  default: {base_url: "${LLM_BASE_URL}", model: "${LLM_MODEL}", api_key: "${LLM_API_KEY:-}"}

# Who may do what. Nobody can approve their own request.
principals:
  requester: {token: "${REQUESTER_TOKEN}", roles: [requester]}
  approver: {token: "${APPROVER_TOKEN}", roles: [approver]}
  operator: {token: "${OPERATOR_TOKEN}", roles: [operator, auditor]}

# A Python tool's signature is its schema, and its docstring is what the model reads about it.
tools:
  get_order:
    python: tools:get_order
    effect: read            # runs unasked, and may be retried
  refund_order:
    python: tools:refund_order
    effect: write           # never sent twice
    approval: review        # waits for a person
    once_per: [order_id]    # one refund per order, across all runs

agents:
  support:
    instructions: You handle returns for a web shop. Look the order up first, then refund what was paid.
    tools: [get_order, refund_order]
    limits: {rounds: 10}
