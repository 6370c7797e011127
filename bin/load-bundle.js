// Loads the command with V8's code cache, which saves most of its start-up. Node offers that by itself only since 22.1.
const { readFileSync, renameSync, rmSync, writeFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { homedir } = require('node:os');
const { join } = require('node:path');
const { Script } = require('node:vm');

const bundle = join(__dirname, '../bundle/kernrig.js');

function readCode(file, stamp) {
  try {
    const stored = readFileSync(file);
    return stored.subarray(0, stamp.length).equals(stamp) ? stored.subarray(stamp.length) : undefined;
  } catch {
    return undefined;
  }
}

/** Nothing is stored before a command has created the cache. */
function writeCode(file, stamp, script) {
  const draft = `${file}.${process.pid}`;
  try {
    writeFileSync(draft, Buffer.concat([stamp, script.createCachedData()]));
    renameSync(draft, file);
  } catch {
    rmSync(draft, { force: true });
  }
}

/** Returns the bundle's exports. Each command has its own file, with the functions that it ran the first time. */
exports.loadBundle = (command = '') => {
  const { KERNRIG_CACHE, XDG_CACHE_HOME } = process.env;
  const cache = KERNRIG_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'kernrig');
  const file = join(cache, 'notes', `code-${/^[a-z]{1,10}$/.exec(command) ?? 'other'}`);
  const source = readFileSync(bundle, 'latin1');
  // V8 compares only the length of the source. The first line is a digest of the rest.
  const stamp = Buffer.from(source.slice(0, source.indexOf('\n')));
  const script = new Script(source, { filename: bundle, cachedData: readCode(file, stamp) });
  if (script.cachedDataRejected !== false) process.once('exit', () => writeCode(file, stamp, script));
  const module = {};
  script.runInThisContext()(module, createRequire(bundle), bundle);
  return module.exports;
};
