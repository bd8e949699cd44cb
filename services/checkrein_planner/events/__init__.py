"""A run as server-sent events. They are worked out from the run and its transcript, so none is ever stored."""
