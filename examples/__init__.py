"""Example projects, each with a small real service behind its tools, and a demo that runs them."""
