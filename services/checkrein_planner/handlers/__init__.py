"""The planner's HTTP handlers, by subject. `routes.py` gives each its endpoint."""
