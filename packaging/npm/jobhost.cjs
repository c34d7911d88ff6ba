#!/usr/bin/env node
// Runs the binary from the package for this platform, with our input, output and signals.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

/** @returns {string} */
function findBinary() {
  const name = `jobhost-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/bin/jobhost`);
  } catch {
    console.error(`jobhost: the package ${name}, which holds the program, is not installed`);
    return process.exit(1);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });

/** @type {NodeJS.Signals[]} */
const forwarded = ["SIGINT", "SIGTERM", "SIGHUP"];
for (const signal of forwarded) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => {
  console.error(`jobhost: ${error.message}`);
  process.exit(1);
});
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
