#!/usr/bin/env node
// Starts the native program from this platform's package. Only commands come this way: `install` gives hooks its own path.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { basename } = require("node:path");

const platform = `${process.platform.replace("win32", "windows")}-${process.arch}`;
const file = process.platform === "win32" ? "context-ledger.exe" : "context-ledger";

/**
 * @param {string} cause
 * @returns {never}
 */
function fail(cause) {
  console.error(`error: ${cause}`);
  // A hook that fails lets the agent go on.
  process.exit(process.argv[2] === "hook" ? 0 : 1);
}

function findProgram() {
  try {
    return require.resolve(`context-ledger-${platform}/${file}`);
  } catch {
    return fail(
      `the package context-ledger-${platform} is not installed\n` +
        "hint: Install again with optional dependencies. If there is none for this platform, build from source.",
    );
  }
}

const child = spawn(findProgram(), process.argv.slice(2), {
  stdio: "inherit",
  argv0: basename(process.argv[1] ?? "") === "ledger" ? "ledger" : "context-ledger",
});
// The terminal sends Ctrl-C to the child too, and a pager must get to handle it.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => child.kill());
child.on("error", (error) => fail(`cannot start the program: ${error.message}`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
