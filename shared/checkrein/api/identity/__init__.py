"""From a bearer token to a caller, by the config's principals or by the identity provider."""
