// Sends orders until each is confirmed, and charges for them. With the argument
// "sound" it recognises an order that comes twice.
const assert = require("node:assert");
const amqp = require("amqplib");

const orders = ["order-1", "order-2"];
const unsent = [...orders], charged = [];

async function send(channel) {
  while (unsent.length > 0) {
    channel.sendToQueue("orders", Buffer.from(unsent[0]), { persistent: true, messageId: unsent[0] });
    await channel.waitForConfirms();
    unsent.shift();
  }
}

// A redelivery is handled, so only a second publish can charge twice.
async function charge(channel) {
  for (let message; (message = await channel.get("orders")); channel.ack(message)) {
    const id = message.properties.messageId;
    if (!(charged.includes(id) && (message.fields.redelivered || process.argv.includes("sound")))) charged.push(id);
  }
}

async function attempt(step) {
  const connection = await amqp.connect(process.env.AMQP_URL, { noDelay: true });
  const lost = new Promise((_, reject) => connection.on("error", reject).on("close", reject));
  const work = async () => {
    const channel = await connection.createConfirmChannel();
    channel.on("error", () => {});
    await channel.assertQueue("orders", { durable: true });
    await step(channel);
  };
  try {
    await Promise.race([work(), lost]);
  } finally {
    await Promise.race([connection.close(), lost]).catch(() => {});
  }
}

(async () => {
  for (const step of [send, charge]) {
    while (!(await attempt(step).then(() => true, () => false)));
  }
  assert.deepStrictEqual(charged.sort(), orders);
})();
