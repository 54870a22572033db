#!/usr/bin/env node
// Runs the binary, for `npx rabbitsim` and npm's scripts.
"use strict";
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { findBinary } = require("./binary.js");

/** @param {unknown} error */
function fail(error) {
  console.error("rabbitsim:", error instanceof Error ? error.message : error);
  process.exit(2);
}

try {
  const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    // On Windows the console tells the child too, and kill would end it before it has reported.
    process.on(signal, () => process.platform === "win32" || child.kill(signal));
  }
  child.on("error", fail);
  child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
} catch (error) {
  fail(error);
}
