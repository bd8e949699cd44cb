models:
  default: {base_url: "${LLM_BASE_URL}", model: "${LLM_MODEL}", api_key: "${LLM_API_KEY:-}"}

principals:
  sales: {token: "${SALES_TOKEN}", roles: [requester]}

tools:
  query_sales:
    description: >-
      Run one SQL SELECT on the sales database. Its tables are customers(id, name, country) and
      orders(id, customer_id, placed_on, total_cents). A country is a two-letter code.
    sql:
      database: "${SALES_DATABASE}"
      tables: [customers, orders]   # the database also has salaries, which no query can read
      max_rows: 50
    timeout: 5s

  latest_orders:
    description: List a customer's three latest orders, newest first.
    parameters: {type: object, properties: {customer: {type: string}}, required: [customer]}
    sql:
      database: "${SALES_DATABASE}"
      statement: >-
        SELECT orders.id, placed_on, total_cents FROM orders JOIN customers ON customers.id = customer_id
        WHERE name = :customer ORDER BY placed_on DESC LIMIT 3
    effect: read

agents:
  analyst:
    instructions: You answer questions about sales. Take every figure from the database.
    tools: [query_sales, latest_orders]
    limits: {rounds: 6}
