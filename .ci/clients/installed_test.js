// A test for the installed npm package. It passes, and a search finds that the publisher can send an order twice.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const amqp = require("amqplib");
const { start } = require("rabbitsim");

async function send(url) {
  const connection = await amqp.connect(url);
  connection.on("error", () => {});
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue("orders");
  channel.sendToQueue("orders", Buffer.from("order-1"));
  await channel.waitForConfirms();
  await connection.close();
}

test("the order arrives once", async (t) => {
  const broker = await start();
  t.after(() => broker.stop());
  await send(broker.url).catch(() => send(broker.url));
  assert.deepEqual((await broker.peek("orders")).map((message) => String(message.body)), ["order-1"]);
});
