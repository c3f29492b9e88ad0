"""A pull worker: REPRISE_URL=http://127.0.0.1:7373 REPRISE_TOKEN=... python3 examples/worker.py QUEUE"""

import http.client
import json
import os
import signal
import sys
import threading
import time
import traceback
import urllib.error
import urllib.parse
import urllib.request


class PermanentError(Exception):
    """Raise it for a job that no retry can fix."""


def handle(payload, cancelled: threading.Event):
    """Put your work here. Return a JSON value, or raise to fail the attempt. Stop early if `cancelled` is set."""
    if not isinstance(payload, dict) or "prices" not in payload:
        raise PermanentError("The order has no prices")
    if cancelled.wait(payload.get("seconds", 0)):
        raise InterruptedError("The work was cancelled")
    return {"total": sum(payload["prices"])}


def call(verb: str, body: dict) -> dict:
    """Makes one of the three calls. It tries again while the server is away, which is safe for each of them."""
    request = urllib.request.Request(
        f"{URL}/v1/queues/{urllib.parse.quote(QUEUE, safe='')}/{verb}",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    request.add_unredirected_header("Authorization", f"Bearer {TOKEN}")
    while True:
        try:
            with urllib.request.urlopen(request, timeout=45) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            if error.code < 500 and error.code not in (408, 429):
                sys.exit(f"{verb} was refused with {error.code}: {error.read().decode(errors='replace')}")
            print(f"{verb} got {error.code}, and is tried again", file=sys.stderr)
        except (OSError, http.client.HTTPException) as error:
            print(f"{verb} got no answer, and is tried again: {error}", file=sys.stderr)
        time.sleep(1)


def keep_lease(job: dict, done: threading.Event, cancelled: threading.Event) -> None:
    lease_ms = job["lease_ms"]
    while not done.wait(max(0.025, lease_ms / 3000)):
        # If no renewal succeeds in time, another worker may get the job.
        expiry = threading.Timer(lease_ms / 1500, cancelled.set)
        expiry.daemon = True
        expiry.start()
        [result] = call("renew", {"receipts": [job["receipt"]]})["results"]
        expiry.cancel()
        if not result["ok"] or result["discarded"]:
            return cancelled.set()
        lease_ms = result["lease_ms"]


def work(job: dict) -> None:
    done, cancelled = threading.Event(), threading.Event()
    threading.Thread(target=keep_lease, args=(job, done, cancelled), daemon=True).start()
    try:
        outcome = {"result": handle(job["payload"], cancelled)}
        json.dumps(outcome, allow_nan=False)  # A result that is not JSON fails the attempt, and not the worker.
    except Exception as error:
        outcome = {
            "error": {
                "message": str(error) or type(error).__name__,
                "code": type(error).__name__,
                "stack": traceback.format_exc(),
                "permanent": isinstance(error, PermanentError),
            }
        }
    [result] = call("settle", {"outcomes": [{"receipt": job["receipt"], **outcome}]})["results"]
    done.set()
    problem = result.get("error") or outcome.get("error")
    print(job["id"], problem["message"] if problem else "succeeded", flush=True)


def stop(*_) -> None:
    """The first signal lets the running job finish. A second one, or one between jobs, ends the process at once."""
    global stopping
    if stopping or not working:
        sys.exit(0)
    stopping = True


URL = os.environ.get("REPRISE_URL", "http://127.0.0.1:7373").rstrip("/")
TOKEN = os.environ.get("REPRISE_TOKEN", "").strip() or sys.exit(
    "Set REPRISE_TOKEN. Make one with: reprise tokens create python --role worker"
)
QUEUE = sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__)
stopping = working = False
signal.signal(signal.SIGINT, stop)
signal.signal(signal.SIGTERM, stop)

while not stopping:
    for claimed in call("claim", {"max": 1, "wait": "20s"})["jobs"]:
        working = True
        work(claimed)
        working = False
