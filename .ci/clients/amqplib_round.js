// Publishes, consumes and dead-letters with amqplib.
const assert = require("node:assert");
const amqp = require("amqplib");

async function main() {
  const connection = await amqp.connect(process.env.AMQP_URL);
  const channel = await connection.createConfirmChannel();
  const next = (queue) => new Promise((resolve) => channel.consume(queue, resolve));
  await channel.assertQueue("amqplib.dead");
  await channel.assertQueue("amqplib.work", { deadLetterExchange: "", deadLetterRoutingKey: "amqplib.dead" });
  channel.sendToQueue("amqplib.work", Buffer.from("order"), { headers: { shop: "north" } });
  await channel.waitForConfirms();

  channel.reject(await next("amqplib.work"), false);

  const dead = await next("amqplib.dead");
  const { shop, "x-death": [death] } = dead.properties.headers;
  assert.deepStrictEqual(
    [dead.content.toString(), shop, death.queue, death.reason, death.count],
    ["order", "north", "amqplib.work", "rejected", 1]);
  channel.ack(dead);
  await connection.close();
  console.log("amqplib passed");
}

main();
