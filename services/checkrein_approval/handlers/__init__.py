"""The approval service's HTTP handlers, by subject. `routes.py` gives each its endpoint."""
