"use strict";
const fs = require("node:fs");
const path = require("node:path");

/** @type {typeof import("./index").findBinary} */
exports.findBinary = () => {
  if (process.env.RABBITSIM_BIN) return process.env.RABBITSIM_BIN;
  const name = process.platform === "win32" ? "rabbitsim.exe" : "rabbitsim";
  const platform = `rabbitsim-${process.platform}-${process.arch}`;
  try {
    return path.join(path.dirname(require.resolve(`${platform}/package.json`)), "bin", name);
  } catch {
    // It is an optional dependency.
  }
  for (const folder of (process.env.PATH ?? "").split(path.delimiter)) {
    const file = path.resolve(folder, name);
    // npm puts this package's own launcher on the PATH, which would start itself for ever.
    const isLauncher = () => path.basename(folder) === ".bin" || path.basename(fs.realpathSync(file)) === "cli.js";
    if (fs.existsSync(file) && fs.statSync(file).isFile() && !isLauncher()) return file;
  }
  throw new Error(`the program rabbitsim is not installed: install ${platform}, put it on PATH, or name it in RABBITSIM_BIN`);
};
