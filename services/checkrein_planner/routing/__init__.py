"""Chooses which tools of a long whitelist a model is offered. It only ever narrows the whitelist."""
