"""The web console. It is a client of the public API: it keeps nothing, and can do only what its visitor's token can."""
