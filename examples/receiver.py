"""A webhook receiver that checks Reprise's signature: ORDERS_SECRET=whsec_... python3 examples/receiver.py [port]"""

import base64
import hmac
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

SECRET = os.environ.get("ORDERS_SECRET") or sys.exit(
    'Set ORDERS_SECRET, here and for the server, to one value: export ORDERS_SECRET="whsec_$(openssl rand -base64 32)"'
)
KEY = base64.b64decode(SECRET.removeprefix("whsec_"))
TOLERANCE_SECONDS = 300

# Delivery is at least once. A real receiver stores each id in the transaction that does the work.
handled: set[str] = set()


def is_signed(message_id: str, timestamp: str, signatures: str, body: bytes) -> bool:
    if not timestamp.isdecimal() or abs(time.time() - float(timestamp)) > TOLERANCE_SECONDS:
        return False
    digest = hmac.digest(KEY, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    expected = b"v1," + base64.b64encode(digest)
    return any(hmac.compare_digest(expected, given.encode()) for given in signatures.split())


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        # The signature covers the exact bytes, so check it before any parsing.
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        message_id, timestamp, signatures = (
            self.headers.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature")
        )
        signed = is_signed(message_id, timestamp, signatures, body)
        if signed and message_id not in handled:
            print(message_id, json.dumps(json.loads(body)), flush=True)
            handled.add(message_id)
        self.send_response(204 if signed else 401)
        self.end_headers()


server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 7374), Receiver)
print(f"Receiving on http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
