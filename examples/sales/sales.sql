CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL);
INSERT INTO customers VALUES (1, 'Alder Books', 'NO'), (2, 'Birch Cafe', 'PT'), (3, 'Cedar Hotel', 'PT');

CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers,
    placed_on DATE NOT NULL,
    total_cents INTEGER NOT NULL
);
INSERT INTO orders VALUES
    (1, 1, '2026-10-05', 12000),
    (2, 2, '2026-10-19', 4250),
    (3, 3, '2026-11-02', 98000),
    (4, 2, '2026-11-16', 6100),
    (5, 1, '2026-12-07', 15500);

CREATE TABLE salaries (employee TEXT PRIMARY KEY, yearly_cents INTEGER NOT NULL);
INSERT INTO salaries VALUES ('E1', 5200000);
