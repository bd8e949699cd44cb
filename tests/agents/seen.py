"""What the scripted model was sent."""


def messages(world, key, index=-1):
    return world.model_requests(key)[index].arguments["messages"]


def offered(world, key):
    """The names of the tools in each request."""
    requests = world.model_requests(key)
    return [[tool["function"]["name"] for tool in each.arguments.get("tools", ())] for each in requests]
