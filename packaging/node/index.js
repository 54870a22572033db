// CommonJS, which ES modules can import too. index.d.ts has the documentation.
"use strict";
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { findBinary } = require("./binary.js");
const { connect, recordEffect } = require("./broker.js");

// The folder's name tells a process that has inherited our variables, as a test runner's worker may have,
// that it is not in a search. The Python package uses the same name.
const ownFolder = "rabbitsim-fixture-";
const standard = ["AMQP_URL={url}", "RABBITSIM_URL={http_url}", "RABBITSIM_DIR={dir}"];

/** @typedef {import("./broker.js").Running} Running */

/** @returns {Running | undefined} */
function ofSearch() {
  const { AMQP_URL: url = "", RABBITSIM_URL: httpUrl, RABBITSIM_DIR: dir } = process.env;
  if (!httpUrl || !dir || path.basename(dir).startsWith(ownFolder)) return undefined;
  return { url, httpUrl, dir, exploring: true, stop: async () => {} };
}

/**
 * @param {readonly string[]} args
 * @returns {Promise<Running>}
 */
async function serve(args) {
  const free = "127.0.0.1:0";
  const flags = ["serve", "--stop-at-eof", "--clock", "manual", "--amqp", free, "--http", free, ...args];
  const server = spawn(findBinary(), flags, { env: process.env }); // Jest gives a test a copy of the environment
  const closed = new Promise((resolve) => server.on("close", resolve));
  let output = "", errors = "";
  server.stderr.setEncoding("utf8").on("data", (text) => (errors += text));
  /** @type {string[]} */
  const [url, httpUrl] = await new Promise((resolve, reject) => {
    server.on("error", (error) => reject(new Error(`rabbitsim cannot start: ${error.message}`)));
    closed.then(() => reject(new Error(`rabbitsim serve did not start: ${errors.trim()}`)));
    server.stdout.setEncoding("utf8").on("data", (text) => {
      output += text;
      if (/\nhttp.*\n/.test(output)) resolve(output.split("\n"));
    });
  });
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), ownFolder));
  const removeFolder = () => fs.rmSync(dir, { recursive: true, force: true });
  // A broker that is never stopped must not keep the tests from ending. It goes when its input closes.
  const handles = [server, .../** @type {import("node:net").Socket[]} */ (/** @type {unknown} */ (server.stdio))];
  for (const handle of handles) handle.unref();
  process.on("exit", removeFolder);
  async function stop() {
    for (const handle of handles) handle.ref();
    server.kill();
    await closed;
    process.off("exit", removeFolder);
    removeFolder();
  }
  return { url, httpUrl, dir, exploring: false, stop };
}

/**
 * @param {import("./index").Broker} broker
 * @param {readonly string[]} texts
 * @returns {Record<string, string>}
 */
function variables(broker, texts) {
  const url = new URL(broker.url);
  /** @type {Record<string, string>} */
  const values = {
    url: broker.url, host: url.hostname, port: url.port, user: decodeURIComponent(url.username), password: decodeURIComponent(url.password),
    vhost: broker.vhost, http_url: broker.httpUrl, http_port: new URL(broker.httpUrl).port, dir: broker.dir,
  };
  return Object.fromEntries(texts.map((text) => {
    const [, name, value = "{url}"] = /^([A-Za-z_][\w.]*)(?:=(.*))?$/s.exec(text) ?? [];
    const used = [...value.matchAll(/\{(\w+)\}/g)];
    if (!name || used.length === 0 || !used.every(([, key]) => Object.hasOwn(values, key))) {
      throw new Error(`"${text}" must be the name of a variable, or NAME=VALUE with some of {${Object.keys(values).join("}, {")}} in the value`);
    }
    return [name, value.replace(/\{(\w+)\}/g, (_, key) => values[key])];
  }));
}

/** @type {typeof import("./index").start} */
exports.start = async ({ args = [], env = [] } = {}) => {
  const running = ofSearch() ?? (await serve(args));
  /** @type {[string, string | undefined][]} */
  const before = [];
  async function stop() {
    for (const [name, value] of before.splice(0)) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
    await running.stop();
  }
  try {
    const broker = connect({ ...running, stop });
    for (const [name, value] of Object.entries(variables(broker, [...standard, ...env]))) {
      before.push([name, process.env[name]]);
      process.env[name] = value;
    }
    return broker;
  } catch (error) {
    await stop();
    throw error;
  }
};

/** @type {typeof import("./index").effect} */
exports.effect = async (name, key) => {
  if (!process.env.RABBITSIM_URL) throw new Error("RABBITSIM_URL is not set: an effect needs start(), or rabbitsim explore");
  await recordEffect(process.env.RABBITSIM_URL, name, key);
};

exports.findBinary = findBinary;
