"""Runs the recipes of docs/container.md. Bubblewrap stands in for a container engine, on the image's own file system."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pika
import yaml

manual, archive = Path(sys.argv[1]).read_text(), tarfile.open(sys.argv[2])


def recipe(heading):
    return re.search(rf"^## {heading}\n.*?^```\w+\n(.*?)^```", manual, re.S | re.M)[1]


class Container:
    def __init__(self, service):
        [image] = [i for i in json.load(archive.extractfile("manifest.json")) if service["image"] in i["RepoTags"]]
        config = json.load(archive.extractfile(image["Config"]))["config"]
        shutil.rmtree("rootfs", ignore_errors=True)
        for layer in image["Layers"]:
            tarfile.open(fileobj=archive.extractfile(layer)).extractall("rootfs")
        self.sandbox = ["bwrap", "--ro-bind", "rootfs", "/", "--proc", "/proc", "--dev", "/dev", "--clearenv"]
        for name, value in [*(e.split("=", 1) for e in config["Env"]), *service.get("environment", {}).items()]:
            self.sandbox += ["--setenv", name, str(value)]
        for volume in service.get("volumes", []):
            self.sandbox += ["--ro-bind", *volume.split(":")[:2]]
        self.command = config["Entrypoint"] + service.get("command", config["Cmd"])

    def start(self, line="Server startup complete"):
        self.process = subprocess.Popen(self.sandbox + self.command, stdout=subprocess.PIPE, text=True)
        assert any(line in each for each in self.process.stdout), f"the log has no {line!r}"

    def exec(self, *command):
        return subprocess.run(self.sandbox + list(command), capture_output=True, text=True)

    def stop(self):
        [inside] = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()
        os.kill(int(inside), signal.SIGTERM)
        return self.process.wait()


def round_trip(url):
    with pika.BlockingConnection(pika.URLParameters(url)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        channel.basic_publish("", "orders", b"order-1", mandatory=True)
        assert channel.basic_get("orders", auto_ack=True)[2] == b"order-1"


Path("rabbitmq").mkdir()
Path("rabbitmq/rabbitmq.conf").write_text("load_definitions = /etc/rabbitmq/definitions.json\n")
Path("rabbitmq/definitions.json").write_text(json.dumps({
    "vhosts": [{"name": "/"}],
    "users": [{"name": "shop", "password": "secret", "tags": []}],
    "permissions": [{"user": "shop", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}],
    "queues": [{"name": "orders", "vhost": "/", "durable": True}],
}))

service = yaml.safe_load(recipe("In Compose"))["services"]["rabbitmq"]
kind, check = service["healthcheck"]["test"]
assert kind == "CMD-SHELL"
broker = Container(service)
assert broker.exec("/bin/sh", "-c", check).returncode == 69
broker.start()
assert broker.exec("/bin/sh", "-c", check).returncode == 0
assert broker.exec("rabbitmq-diagnostics", "-q", "server_version").stdout == "3.13.7\n"
round_trip("amqp://shop:secret@127.0.0.2")
try:
    round_trip("amqp://guest:guest@127.0.0.1")
    sys.exit("guest was admitted")
except pika.exceptions.ProbableAuthenticationError:
    pass
# Testcontainers looks for a port from the inside in these three ways.
for shell, probe in [
    ("/bin/sh", "cat /proc/net/tcp* | awk '{print $2}' | grep -i :%04x"), ("/bin/sh", "nc -vz -w 1 localhost %d"), ("/bin/bash", "</dev/tcp/localhost/%d"),
]:
    assert [broker.exec(shell, "-c", probe % port).returncode == 0 for port in (5672, 15672, 5671)] == [True, True, False], probe
applets = broker.exec("busybox", "--list").stdout.split()
assert {p.name for p in Path("rootfs/usr/bin").iterdir() if p.resolve().name == "busybox"} - {"busybox"} <= set(applets)
assert broker.stop() == 0
assert broker.exec("/bin/sh", "-c", check).returncode == 69

broker = Container({"image": "rabbitsim:latest", "command": ["bash", "-c", recipe("A set-up script")]})
broker.start("Setting policy")
assert broker.exec("rabbitmqadmin", "declare", "queue", "name=other").returncode == 0
with pika.BlockingConnection(pika.URLParameters("amqp://shop:secret@127.0.0.1/shop")) as connection:
    connection.channel().queue_declare("orders", durable=True)
assert broker.stop() == 0

Path("ci").mkdir()
for configuration, status in [("heartbeat = soon\n", 1), ("load_definitions = ../rabbitmq/definitions.json\n", 0)]:
    Path("ci/rabbitmq.conf").write_text(configuration)
    Path("ready").unlink(missing_ok=True)
    assert subprocess.run(["sh", "-c", recipe("In place of a CI service")], stderr=subprocess.DEVNULL).returncode == status
round_trip("amqp://shop:secret@127.0.0.1")
print("The recipes of the container's page work.")
