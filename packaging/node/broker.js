// The client of a broker's HTTP API.
"use strict";
const http = require("node:http");

/**
 * Unlike fetch, node:http takes a URL with credentials, and waits as long as the broker does.
 * @template Reply
 * @param {string} base
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<Reply>}
 */
async function request(base, method, path, body) {
  /** @type {http.IncomingMessage} */
  const response = await new Promise((resolve, reject) => {
    const options = { method, path, agent: false, headers: { "content-type": "application/json" } };
    http.request(base, options, resolve).on("error", reject).end(JSON.stringify(body));
  });
  let text = "";
  for await (const chunk of response.setEncoding("utf8")) text += chunk;
  const reply = text && response.headers["content-type"]?.includes("json") ? JSON.parse(text) : undefined;
  const status = response.statusCode ?? 0;
  if (status >= 400) throw Object.assign(new Error(`${method} ${path}: ${status} ${reply?.reason ?? text}`), { status });
  return reply;
}

/** @type {(base: string, name: string, key?: string) => Promise<void>} */
const recordEffect = (base, name, key = "") => request(base, "POST", "/sim/effects", { name, key });

/** @param {number | string} length */
const duration = (length) => (typeof length === "number" ? `${length.toFixed(3)}ms` : length);

/**
 * @typedef {import("./index").Broker} Broker
 * @typedef {Pick<Broker, "url" | "httpUrl" | "dir" | "exploring" | "stop">} Running
 * @typedef {{payload: string, exchange: string, routing_key: string, redelivered: boolean, properties: object}} Stored
 * @param {Running} running
 * @returns {Broker}
 */
function connect(running) {
  const vhost = decodeURIComponent(new URL(running.url).pathname.slice(1)) || "/";
  /** @param {string} name */
  const place = (name) => `${encodeURIComponent(vhost)}/${encodeURIComponent(name)}`;
  /** @type {Broker["request"]} */
  const call = (method, path, body) => request(running.httpUrl, method, path, body);
  return {
    ...running,
    vhost,
    request: call,
    async publish(exchange, routingKey, body, properties = {}) {
      const message = { routing_key: routingKey, properties, payload: Buffer.from(body).toString("base64"), payload_encoding: "base64" };
      /** @type {{routed: boolean}} */
      const { routed } = await call("POST", `/api/exchanges/${place(exchange || "amq.default")}/publish`, message);
      if (!routed) throw new Error(`the exchange "${exchange}" routes the key "${routingKey}" to no queue`);
    },
    async peek(queue) {
      /** @type {Stored[]} */
      const messages = await call("GET", `/sim/queues/${place(queue)}`);
      return messages.map(({ payload, exchange, routing_key: routingKey, redelivered, properties }) => (
        { body: Buffer.from(payload, "base64"), exchange, routingKey, redelivered, properties: { ...properties } }
      ));
    },
    async advance(by) {
      await call("POST", "/sim/clock/advance", { by: duration(by) });
    },
    async awaitIdle() {
      await call("POST", "/sim/idle");
    },
    async inject(fault) {
      await call("POST", "/sim/faults", { ...fault, for: duration(fault.for ?? 0) });
    },
    effect: (name, key) => recordEffect(running.httpUrl, name, key),
    async reset() {
      if (!running.exploring) await call("POST", "/sim/reset");
    },
  };
}

module.exports = { connect, recordEffect };
