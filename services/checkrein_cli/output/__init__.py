"""How commands print. Text from users, models and tools stays text."""
