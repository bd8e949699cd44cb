"""Versions of an agent: which one a run gets, how they compare, and when one is promoted or withdrawn."""
