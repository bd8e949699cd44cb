"""Who must agree to a call, the permit which says that they have, and the keys that sign."""
