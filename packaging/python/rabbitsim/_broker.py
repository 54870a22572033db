"""The client of a broker's HTTP API."""

from __future__ import annotations

import base64
import http.client
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit


class Error(Exception):
    """A refusal by the broker, with its HTTP status. The status is None for any other failure."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Message:
    """A message in a queue. Its properties are named as in RabbitMQ's HTTP API, such as `message_id`."""

    body: bytes
    exchange: str
    routing_key: str
    redelivered: bool
    properties: dict[str, Any]


@dataclass(frozen=True)
class Broker:
    """A running broker. `url` is for AMQP clients, and `dir` is a folder that goes when the broker does."""

    url: str
    http_url: str
    dir: Path
    #: Whether this is a run of `rabbitsim explore`.
    exploring: bool = False

    @property
    def vhost(self) -> str:
        """The virtual host in `url`."""
        return unquote(urlsplit(self.url).path[1:]) or "/"

    def publish(self, exchange: str, routing_key: str, body: bytes | str, **properties: object) -> None:
        """Publishes with properties such as `delivery_mode=2`. It is an Error if no queue takes the message."""
        payload = base64.b64encode(body.encode() if isinstance(body, str) else body).decode()
        message = {"routing_key": routing_key, "properties": properties, "payload": payload}
        path = f"/api/exchanges/{self._path(exchange or 'amq.default')}/publish"
        if not self.request("POST", path, {**message, "payload_encoding": "base64"})["routed"]:
            raise Error(f"the exchange {exchange!r} routes the key {routing_key!r} to no queue")

    def peek(self, queue: str) -> list[Message]:
        """Returns the queue's ready messages in order, and leaves them as they are."""
        return [
            Message(
                base64.b64decode(m["payload"]), m["exchange"], m["routing_key"], m["redelivered"], m["properties"] or {}
            )
            for m in self.request("GET", f"/sim/queues/{self._path(queue)}")
        ]

    def advance(self, by: float | timedelta) -> None:
        """Moves the broker's clock on. A number is in seconds."""
        self.request("POST", "/sim/clock/advance", {"by": _duration(by)})

    def await_idle(self) -> None:
        """Waits until the applications have nothing more to do, and moves the clock through retry delays."""
        self.request("POST", "/sim/idle")

    def inject(self, kind: str, *, lasts: float | timedelta | None = None, **where: str | int | bool) -> None:
        """Arms a fault, as in `inject("cut", at="confirm", queue="orders")`. `lasts` is a timed fault's length."""
        length = {} if lasts is None else {"for": _duration(lasts)}
        self.request("POST", "/sim/faults", {"kind": kind, **where, **length})

    def effect(self, name: str, key: str = "") -> None:
        """Records an effect of the test's own process. See the function `effect`."""
        self.request("POST", "/sim/effects", {"name": name, "key": key})

    def reset(self) -> None:
        """Puts the broker back as it started. In a search it does nothing, as each run has a new broker."""
        if not self.exploring:
            self.request("POST", "/sim/reset")

    def request(self, method: str, path: str, body: Mapping[str, object] | None = None) -> Any:
        """Calls any route of the HTTP API, and returns its JSON, or None if the reply is empty."""
        return _request(self.http_url, method, path, body)

    def _path(self, name: str) -> str:
        return f"{quote(self.vhost, safe='')}/{quote(name, safe='')}"


def effect(name: str, key: str = "") -> None:
    """Records that this process does something to the world, such as a charge, at the broker of RABBITSIM_URL.

    Calls with the same name and key are one effect; with no key each call counts.
    It raises an Error with the status 503 if a fault fails the effect.
    """
    url = os.environ.get("RABBITSIM_URL")
    if not url:
        raise Error("RABBITSIM_URL is not set: an effect needs the pytest plugin, or rabbitsim explore")
    _request(url, "POST", "/sim/effects", {"name": name, "key": key})


def _duration(length: float | timedelta) -> str:
    return f"{length.total_seconds() if isinstance(length, timedelta) else length:.6f}s"


def _request(base: str, method: str, path: str, body: Mapping[str, object] | None) -> Any:
    url = urlsplit(base)
    headers = {"Content-Type": "application/json"}
    if url.username is not None:
        login = f"{unquote(url.username)}:{unquote(url.password or '')}"
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    connection = http.client.HTTPConnection(url.netloc.rpartition("@")[2])  # urllib would go through HTTP_PROXY
    try:
        connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        response = connection.getresponse()
        text = response.read().decode()
    finally:
        connection.close()
    is_json = text and "json" in response.getheader("Content-Type", "")
    reply = json.loads(text) if is_json else None
    if response.status >= 400:
        reason = reply.get("reason", text) if isinstance(reply, dict) else text
        raise Error(f"{method} {path}: {response.status} {reason}", response.status)
    return reply
