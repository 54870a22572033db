"""Publishes, consumes and dead-letters with pika."""
import os

import pika

with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as connection:
    channel = connection.channel()
    channel.confirm_delivery()
    channel.queue_declare("pika.dead", durable=True)
    channel.queue_declare("pika.work", durable=True, arguments={
        "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "pika.dead"})
    channel.basic_publish("", "pika.work", b"order", pika.BasicProperties(headers={"shop": "north"}))

    method, _, body = next(channel.consume("pika.work"))
    assert body == b"order", body
    channel.basic_reject(method.delivery_tag, requeue=False)
    channel.cancel()

    _, properties, body = next(channel.consume("pika.dead", auto_ack=True))
    death = properties.headers["x-death"][0]
    seen = (body, properties.headers["shop"], death["queue"], death["reason"], death["count"])
    assert seen == (b"order", "north", "pika.work", "rejected", 1), seen
print("pika", pika.__version__, "passed")
