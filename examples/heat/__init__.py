"""A heat warning that leaves only once a person has agreed."""
