"""A stand-in for a model's API. It first calls a tool with a number that is too large, and then with a quoted one."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        days = "14" if request["messages"][-1]["role"] == "tool" else 30
        function = {"name": "forecast", "arguments": json.dumps({"city": "Oslo", "days": days})}
        message = {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": function}]}
        self.send_response_only(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).encode())


server = HTTPServer(("127.0.0.1", 0), Model)
print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
