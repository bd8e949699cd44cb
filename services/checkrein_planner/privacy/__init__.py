"""How a run leaves the planner: by its age, or by an erasure."""
