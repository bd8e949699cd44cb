"""The standards that Checkrein speaks to other systems: HTTP, mail, server-sent events and CloudEvents."""
