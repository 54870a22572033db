"""Run with `PYTHONPATH=. pytest -p rabbitsim.plugin -p pytester`, and the binary in RABBITSIM_BIN."""

import json
import os
import socket
import subprocess
import sys
from datetime import timedelta
from urllib.parse import urlsplit

import pika
import pytest

from rabbitsim import Error, find_binary, start

PYTEST = [sys.executable, "-m", "pytest", "-p", "rabbitsim.plugin", "-q"]


def declare(broker, name, **arguments):
    broker.request("PUT", f"/api/queues/%2F/{name}", {"durable": True, "arguments": arguments})


@pytest.mark.parametrize("_", range(2))
def test_each_test_has_a_new_broker_and_peek_changes_nothing(rabbitsim, _):
    declare(rabbitsim, "orders")
    rabbitsim.publish("", "orders", b"\xff\x00", message_id="1", headers={"shop": "north"})
    rabbitsim.publish("", "orders", "é")
    first, second = rabbitsim.peek("orders")
    assert (first.body, first.properties) == (b"\xff\x00", {"message_id": "1", "headers": {"shop": "north"}})
    assert (second.body, second.properties, second.redelivered) == ("é".encode(), {}, False)
    assert rabbitsim.peek("orders") == [first, second]


def test_mistakes_are_errors(rabbitsim):
    with pytest.raises(Error, match="to no queue"):
        rabbitsim.publish("", "odrers", "1")
    with pytest.raises(Error, match="404"):
        rabbitsim.peek("odrers")
    with pytest.raises(Error, match="must be one of"):
        rabbitsim.inject("cutt")
    with pytest.raises(Error, match=r"missing\.json"), start(args=["--definitions", "missing.json"]):
        pass
    with pytest.raises(Error, match=r"\{port\}"), start(env=["PORT={prot}"]):
        pass


def test_the_clock_moves(rabbitsim):
    declare(rabbitsim, "orders")
    retry = {"x-message-ttl": 60_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "orders"}
    declare(rabbitsim, "retry", **retry)
    rabbitsim.publish("", "retry", "1")
    rabbitsim.advance(59.999)
    assert rabbitsim.peek("orders") == []
    rabbitsim.advance(timedelta(milliseconds=1))
    rabbitsim.publish("", "retry", "2")
    rabbitsim.await_idle()
    assert [m.body for m in rabbitsim.peek("orders")] == [b"1", b"2"]


def test_a_fault_strikes(rabbitsim):
    declare(rabbitsim, "orders")
    rabbitsim.inject("nack", queue="orders")
    with pika.BlockingConnection(pika.URLParameters(rabbitsim.url)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        with pytest.raises(pika.exceptions.NackError):
            channel.basic_publish("", "orders", b"1")


def test_another_process_records_an_effect(rabbitsim, monkeypatch):
    monkeypatch.setenv("http_proxy", rabbitsim.url.replace("amqp", "http"))
    charge = [sys.executable, "-c", "import rabbitsim; rabbitsim.effect('charge', 'order-1')"]
    rabbitsim.inject("fail", effect="charge")
    assert "503" in subprocess.run(charge, capture_output=True, text=True).stderr
    subprocess.run(charge, check=True)


def test_a_block_has_a_broker_of_its_own(rabbitsim):
    with start(env=["BROKER"]) as other:
        assert os.environ["BROKER"] == other.url != rabbitsim.url
    assert (os.environ["AMQP_URL"], os.environ.get("BROKER"), other.dir.exists()) == (rabbitsim.url, None, False)


def test_the_broker_does_not_outlive_a_killed_test(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = "import rabbitsim\nwith rabbitsim.start() as b: print(b.url, flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as test:
        url = urlsplit(test.stdout.readline().decode())
        with socket.create_connection((url.hostname, url.port), timeout=8) as client:
            test.kill()
            with pytest.raises((ConnectionResetError, EOFError)):
                while client.recv(100):
                    pass
                raise EOFError


@pytest.mark.parametrize("exploring", [False, True])
def test_one_test_serves_both_uses(pytester, monkeypatch, exploring):
    monkeypatch.setenv("RABBITMQ_DEFAULT_VHOST", "a/shop")
    queue = {"vhost": "a/shop", "name": "orders", "durable": True}
    user = {"name": "ann", "password": "p@ss:/", "tags": ["administrator"]}
    may = {"user": "ann", "vhost": "a/shop", "configure": ".*", "read": ".*", "write": ".*"}
    definitions = {"vhosts": [{"name": "a/shop"}], "queues": [queue], "users": [user], "permissions": [may]}
    pytester.makefile(".json", shop=json.dumps(definitions))
    pytester.makeini("[pytest]\nrabbitsim_env = BROKER WHERE={vhost}\nrabbitsim_args = --definitions shop.json")
    pytester.makeconftest("import os; URL = os.environ['BROKER']; assert os.environ['WHERE'] == 'a/shop'")
    pytester.makepyfile(f"""
        import conftest, pika
        def test_order(rabbitsim):
            assert (rabbitsim.exploring, rabbitsim.url, "@" in rabbitsim.http_url) == ({exploring}, conftest.URL, True)
            rabbitsim.publish("", "orders", "1")
            rabbitsim.advance(1)
            assert len(rabbitsim.peek("orders")) == 1
            pika.BlockingConnection(pika.URLParameters(conftest.URL)).close()
    """)
    search = [find_binary(), "explore", "--list", "--definitions", "shop.json", "--"] if exploring else []
    assert pytester.run(*search, *PYTEST).ret == 0
