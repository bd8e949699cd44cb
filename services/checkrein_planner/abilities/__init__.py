"""What an agent can do beside calling its tools. The planner serves each call once the gate has passed it."""
