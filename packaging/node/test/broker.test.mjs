// Run with `node --test`, and the binary in RABBITSIM_BIN.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { after, beforeEach, test } from "node:test";
import { effect, findBinary, start } from "../index.js";

const index = createRequire(import.meta.url).resolve("../index.js");
const broker = await start({ env: ["BROKER", "WHERE={host}:{port}"] });
beforeEach(() => broker.reset());
after(() => broker.stop());

const declare = (name, args = {}) => broker.request("PUT", `/api/queues/%2F/${name}`, { durable: true, arguments: args });
const run = (args, env) => spawnSync(process.execPath, args, { encoding: "utf8", timeout: 60_000, env: { ...process.env, ...env } });

test("the variables are set, and put back", async () => {
  const other = await start({ env: ["OTHER"] });
  assert.deepEqual([process.env.AMQP_URL, process.env.OTHER], [other.url, other.url]);
  await other.stop();
  assert.deepEqual([process.env.AMQP_URL, process.env.BROKER, process.env.OTHER], [broker.url, broker.url, undefined]);
  assert.equal(process.env.WHERE, new URL(broker.url).host);
  assert.equal(fs.existsSync(other.dir), false);
  await other.stop();
});

test("peek changes nothing", async () => {
  await declare("orders");
  await broker.publish("", "orders", Uint8Array.of(255, 0), { message_id: "1" });
  await broker.publish("", "orders", "é");
  const common = { exchange: "", routingKey: "orders", redelivered: false };
  const want = [{ ...common, body: Buffer.of(255, 0), properties: { message_id: "1" } }, { ...common, body: Buffer.from("é"), properties: {} }];
  assert.deepEqual([await broker.peek("orders"), await broker.peek("orders")], [want, want]);
});

test("mistakes are errors", async () => {
  await assert.rejects(broker.publish("", "orders", "1"), /to no queue/);
  await assert.rejects(broker.peek("orders"), { status: 404 });
  await assert.rejects(broker.inject({ kind: "cutt" }), /must be one of/);
  await assert.rejects(start({ args: ["--definitions", "missing.json"] }), /missing\.json/);
  await assert.rejects(start({ env: ["PORT={prot}"] }), /\{port\}/);
});

test("the clock moves", async () => {
  await declare("orders");
  await declare("retry", { "x-message-ttl": 60_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "orders" });
  await broker.publish("", "retry", "1");
  await broker.advance(59_999);
  assert.deepEqual(await broker.peek("orders"), []);
  await broker.advance("1ms");
  await broker.publish("", "retry", "2");
  await broker.awaitIdle();
  assert.deepEqual((await broker.peek("orders")).map((m) => String(m.body)), ["1", "2"]);
});

test("a fault fails an effect, of this process or of another", async () => {
  await broker.inject({ kind: "fail", effect: "charge", times: 2 });
  await assert.rejects(effect("charge", "order-1"), { status: 503 });
  assert.match(run(["-e", "require(process.argv[1]).effect('charge')", index]).stderr, /503/);
  await broker.effect("charge");
});

test("a broker that is not stopped ends with the process", () => {
  const { status, stdout } = run(["-e", "require(process.argv[1]).start().then((b) => console.log(b.dir))", index]);
  assert.deepEqual([status, /rabbitsim-fixture/.test(stdout), fs.existsSync(stdout.trim())], [0, true, false]);
});

test("in a search it attaches, with the credentials and the virtual host of the URLs", () => {
  const script = `(async () => {
    const broker = await require(process.argv[1]).start();
    await broker.request("PUT", "/api/queues/a%2Fshop/orders", { durable: true });
    await broker.publish("", "orders", "1");
    await broker.reset();
    throw new Error([broker.exploring, broker.httpUrl.includes("@"), (await broker.peek("orders")).length].join());
  })()`;
  const cli = path.join(index, "../cli.js");
  const { status, stderr } = run([cli, "explore", "--user", "ann:p@ss:/", "--", process.execPath, "-e", script, index], { RABBITMQ_DEFAULT_VHOST: "a/shop" });
  assert.match(stderr, /Error: true,true,1\n/);
  assert.equal(status, 2);
});

test("the binary is the platform package's, or else on the PATH but not the launcher", (t) => {
  const project = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "project-")));
  t.after(() => fs.rmSync(project, { recursive: true }));
  const put = (name, target) => {
    fs.mkdirSync(path.join(project, name, ".."), { recursive: true });
    fs.symlinkSync(target, path.join(project, name));
  };
  const own = path.join(project, "node_modules/rabbitsim");
  fs.cpSync(path.dirname(index), own, { recursive: true, filter: (file) => !file.endsWith("node_modules") });
  const find = () => run(["-p", "require(process.argv[1]).findBinary()", own], { RABBITSIM_BIN: "", PATH: `${project}/global:${project}/bin` });
  put("global/rabbitsim", path.join(own, "cli.js"));
  assert.match(find().stderr, /is not installed/);
  put("bin/rabbitsim", findBinary());
  assert.equal(find().stdout, `${project}/bin/rabbitsim\n`);
  const platform = `node_modules/rabbitsim-${process.platform}-${process.arch}`;
  put(`${platform}/bin/rabbitsim`, findBinary());
  fs.writeFileSync(path.join(project, platform, "package.json"), "{}");
  assert.equal(find().stdout, `${project}/${platform}/bin/rabbitsim\n`);
});
