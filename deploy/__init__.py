"""Ways to run Checkrein together with the servers that it needs."""
