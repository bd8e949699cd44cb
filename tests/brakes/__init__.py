"""Whatever the model asks, the damage and the bill stay within what the operator set."""
