"""All that the planner knows about model servers."""
