"""A simulated RabbitMQ broker for tests. With pytest, ask for the fixture `rabbitsim`."""

from ._broker import Broker, Error, Message, effect
from ._process import find_binary, start

__all__ = ["Broker", "Error", "Message", "effect", "find_binary", "start"]
