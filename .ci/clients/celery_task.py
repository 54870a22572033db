"""Runs a Celery task, and a remote control command, through a worker in this process."""
import os

import celery
from celery.contrib.testing.worker import start_worker

app = celery.Celery("interop", broker=os.environ["AMQP_URL"], backend="rpc://")


@app.task(name="add")
def add(a, b):
    return a + b


# An idle worker looks for the order to stop only every 10 seconds.
with start_worker(app, perform_ping_check=False, shutdown_timeout=40):
    assert add.delay(2, 3).get(timeout=30) == 5
    assert app.control.ping(timeout=10, limit=1)
print("Celery", celery.__version__, "passed")
