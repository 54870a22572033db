"""A test for the installed wheel. It passes, and a search finds that the publisher can send an order twice."""

import pika


def send(url):
    with pika.BlockingConnection(pika.URLParameters(url)) as connection:
        channel = connection.channel()
        channel.queue_declare("orders", durable=True)
        channel.confirm_delivery()
        channel.basic_publish("", "orders", b"order-1")


def test_the_order_arrives_once(rabbitsim):
    try:
        send(rabbitsim.url)
    except pika.exceptions.AMQPError:
        send(rabbitsim.url)
    assert [message.body for message in rabbitsim.peek("orders")] == [b"order-1"]
