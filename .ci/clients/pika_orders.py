"""Sends orders until each is confirmed, and charges for them. With the argument
"sound" it recognises an order that comes twice."""
import os
import sys

import pika

ORDERS = ["order-1", "order-2"]
unsent, charged = list(ORDERS), []


def send(channel):
    channel.confirm_delivery()
    while unsent:
        channel.basic_publish("", "orders", unsent[0], pika.BasicProperties(delivery_mode=2, message_id=unsent[0]))
        unsent.pop(0)


def charge(channel):
    # Auto-ack would lose an order. A redelivery is handled, so only a second publish can charge twice.
    while (got := channel.basic_get("orders"))[0]:
        method, properties, _ = got
        seen = properties.message_id in charged
        if not (seen and (method.redelivered or "sound" in sys.argv)):
            charged.append(properties.message_id)
        channel.basic_ack(method.delivery_tag)


for step in send, charge:
    while True:
        try:
            with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
                channel = connection.channel()
                channel.queue_declare("orders", durable=True)
                step(channel)
            break
        except (pika.exceptions.AMQPError, pika.adapters.utils.connection_workflow.AMQPConnectorException):
            pass

assert sorted(charged) == ORDERS, f"charged {charged}"
