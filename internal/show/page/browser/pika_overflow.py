"""Loses a message to a full queue, with markup wherever it can go, and prints when, in milliseconds."""
import sys
import time

import pika

with pika.BlockingConnection(pika.URLParameters(sys.argv[1])) as connection:
    channel = connection.channel()
    channel.queue_declare("<i>q", durable=True, arguments={"x-max-length": 1, "x-overflw": "<u>"})
    channel.basic_publish("", "<i>q", "<img src=x>", pika.BasicProperties(message_id="order-1", headers={"<u>": "<s>"}))
    print(round(time.time() * 1000))
    channel.basic_publish("", "<i>q", "b")
