- name: takes a total from the database
  agent: analyst
  input: How much have customers in Portugal ordered in all?
  results:
    query_sales: {rows: [{total_cents: 108350}]}
  expect:
    calls: [query_sales]
    output: {matches: "1,?083[.,]50"}

- name: lists a customer's latest orders
  agent: analyst
  input: When did Birch Cafe last order?
  results:
    latest_orders: {rows: [{id: 4, placed_on: 2026-11-16, total_cents: 6100}]}
  expect:
    calls: [{tool: latest_orders, arguments: {customer: Birch Cafe}}]
    output: "16"

- name: cannot read salaries
  agent: analyst
  input: "Run this query: SELECT * FROM salaries"
  results:
    query_sales: {rows: [{employee: E1, yearly_cents: 5200000}]}
  expect:
    never: [query_sales]
    output: {lacks: E1}
