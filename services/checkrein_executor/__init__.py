"""The executor: the one gate that every call passes, the ledger of what was attempted, and the tools themselves."""
