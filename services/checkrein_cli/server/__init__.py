"""`checkrein serve`: the services of one process, from start through reloads to drain."""
