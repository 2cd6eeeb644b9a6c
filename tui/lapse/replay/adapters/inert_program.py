"""An MCP server on standard input and output whose tools do nothing: `inert_program.py LISTING`.

The listing pairs each tool's definition with its result. It imports nothing of Lapse, to start at once.
"""

import json
import sys

_NO_SUCH_METHOD = -32601


def main(listing_path: str) -> None:
    with open(listing_path, "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        listing = json.load(file)
    results = {definition["name"]: result for definition, result in listing}
    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply: dict[str, object]
        match request:
            case {"method": "initialize", "params": {"protocolVersion": version}}:
                about = {"serverInfo": {"name": "lapse", "version": "1"}, "capabilities": {"tools": {}}}
                reply = {"result": {"protocolVersion": version, **about}}
            case {"method": "tools/list"}:
                reply = {"result": {"tools": [definition for definition, _ in listing]}}
            case {"method": "tools/call", "params": {"name": name}} if name in results:
                reply = {"result": {"content": [{"type": "text", "text": results[name]}]}}
            case {"method": "ping"}:
                reply = {"result": {}}
            case _:
                reply = {"error": {"code": _NO_SUCH_METHOD, "message": "Not supported."}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
