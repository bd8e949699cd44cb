"""Judges past calls under another config, with the gate itself."""
