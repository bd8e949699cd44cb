"""The sections and checks that belong to an entry of `tools`."""
