"""All that touches the broker. An embedded server never imports it."""
