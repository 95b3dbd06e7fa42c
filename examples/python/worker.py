#!/usr/bin/env python3
"""A hotgraph worker on the standard library alone, through `hsnode gateway`.

    python3 worker.py --token-file devnet/admin.token

It claims tasks one at a time until SIGINT or SIGTERM. Replace `handle` with your work.
"""

import argparse
import base64
import hashlib
import http.client
import json
import logging
import signal
import sys
import threading
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

POLL_SECONDS = 20
LONGEST_RENEWAL_SECONDS = 2.0  # a refused renewal is how a worker learns of a cancellation

log = logging.getLogger("worker")


def handle(data: bytes, lost: threading.Event) -> bytes:
    """Return the SHA-256 of a task's input, after N seconds if that is "sleep N".

    An exception fails the attempt. `lost` is set once the task is no longer this worker's.
    """
    if data.startswith(b"sleep "):
        lost.wait(float(data.removeprefix(b"sleep ")))
    return hashlib.sha256(data).hexdigest().encode()


class RefusedError(Exception):
    """A call that was refused, or that repeating cannot mend."""

    def __init__(self, problem: Json) -> None:
        super().__init__(f"{problem['code']}: {problem['message']}")
        self.code: str = problem["code"]


@dataclass(frozen=True)
class Gateway:
    """Where a gateway listens, and its token."""

    address: str
    token: str

    def call(self, route: str, arguments: Json) -> Json:
        """Make one call, and repeat it under the same key until its outcome is known."""
        body = json.dumps(arguments)
        headers = {"Authorization": f"Bearer {self.token}", "Idempotency-Key": str(uuid.uuid4())}
        while True:
            connection = http.client.HTTPConnection(self.address, timeout=POLL_SECONDS + 60)
            try:
                connection.request("POST", f"/v1/{route}", body, headers)
                answer: Json = json.load(connection.getresponse())
            except (OSError, http.client.HTTPException) as error:
                log.warning("no answer from %s: %s", self.address, error)
            else:
                problem = answer.get("error")
                if problem is None:
                    return answer
                if problem["code"] not in ("busy", "outcome_unknown") or "cause" in problem:
                    raise RefusedError(problem)
                log.warning("%s", problem["message"])
            finally:
                connection.close()
            time.sleep(1)


def keep_lease(gateway: Gateway, attempt: Json, lease: float, over: threading.Event) -> None:
    """Renew a lease until `over` is set, and set that if the lease is lost."""
    try:
        while not over.wait(min(lease / 3, LONGEST_RENEWAL_SECONDS)):
            gateway.call("renew", attempt)
    except RefusedError:
        over.set()


def work_on(gateway: Gateway, claim: Json) -> None:
    """Run one attempt, and report how it ended."""
    attempt = {name: claim[name] for name in ("graph", "task", "token")}
    data = claim["input"].encode() if "input" in claim else base64.b64decode(claim["input_base64"])
    over = threading.Event()
    lease = claim["lease_ns"] / 1e9
    threading.Thread(target=keep_lease, args=(gateway, attempt, lease, over), daemon=True).start()
    log.info("task %r: started", claim["task"])
    report: Json
    try:
        route, report = "complete", {"result_base64": base64.b64encode(handle(data, over)).decode()}
    except Exception as error:  # noqa: BLE001 - whatever goes wrong fails the attempt, not the worker
        route, report = "fail", {"reason": repr(error)}
    try:
        try:
            state = gateway.call(route, attempt | report)["state"]
        except RefusedError as error:
            if error.code not in ("limit", "quota", "too_large"):
                raise
            # The result does not fit. Say so, rather than leave the task to sit out its lease.
            state = gateway.call("fail", attempt | {"reason": str(error)})["state"]
        log.info("task %r: %s", claim["task"], state)
    except RefusedError as error:
        log.warning("task %r: %s", claim["task"], error)
    finally:
        over.set()


def work(gateway: Gateway, queue: str) -> None:
    """Claim and work until a signal. The first lets a running task finish."""
    busy = stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        if stopping or not busy:
            sys.exit(1 if busy else 0)
        stopping = True

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    while not stopping:
        for claim in gateway.call("claim", {"queue": queue, "wait": f"{POLL_SECONDS}s"})["claims"]:
            busy = True
            work_on(gateway, claim)
            busy = False


def main() -> None:
    """Work as the command line says."""
    parser = argparse.ArgumentParser(description="A hotgraph worker.")
    parser.add_argument("--gateway", default="127.0.0.1:7400", metavar="HOST:PORT")
    parser.add_argument("--token-file", required=True, type=Path, metavar="FILE")
    parser.add_argument("--queue", default="default", help="'*' means all")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    try:
        token = options.token_file.read_text(encoding="utf-8-sig").strip()
        work(Gateway(options.gateway, token), options.queue)
    except (OSError, RefusedError) as error:
        sys.exit(f"worker: {error}")


if __name__ == "__main__":
    main()
