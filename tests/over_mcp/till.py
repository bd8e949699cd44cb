"""A stdio MCP server without the SDK, so that it starts at once. It writes each call to the file `calls`."""

import json
import os
import sys
import time
from pathlib import Path

TOOL = {"name": "pay", "inputSchema": {"type": "object"}}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "till", "version": "1"}}


def pay(label="", then=None, until=None):
    with Path("calls").open("a") as calls:
        print(label, file=calls)
    if then == "die":
        os._exit(1)
    while until and not Path(until).exists() and Path("calls").exists():
        time.sleep(0.01)
    return {"content": [{"type": "text", "text": str(os.getpid())}]}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        match request["method"]:
            case "initialize":
                answer = {"result": HELLO}
            case "tools/list":
                answer = {"result": {"tools": [TOOL]}}
            case "tools/call":
                answer = {"result": pay(**request["params"]["arguments"])}
            case _:
                answer = {"error": {"code": -32601, "message": "No such method."}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
