"""Plans, conversations, memory, sub-agents, and what the model is shown."""
