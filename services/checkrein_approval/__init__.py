"""The approval service: keeps requests until people decide or time runs out, and signs the permits."""
