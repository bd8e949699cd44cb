"""Tools that are SQL, on PostgreSQL or SQLite. Each call is one transaction on a connection of its own."""
