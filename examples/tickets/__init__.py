"""A small ticket system, and a bridge that lets its users decide on approvals."""
