import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { packageFile } from '../base/package-files.js';
import { argTypes, encodeFrame, FrameDecoder, ops } from './protocol.js';

const seeded = { seed: 20_261_225, numRuns: 500 };
const byte = fc.nat(255);
const bytes = fc.uint8Array({ maxLength: 300 }).map((it) => Buffer.from(it));
const frame = fc.record({
  op: byte,
  worker: byte,
  id: fc.nat(2 ** 32 - 1),
  ints: fc.array(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), { maxLength: 8 }),
  data: bytes,
});

function decode(stream, cuts) {
  const decoder = new FrameDecoder();
  const edges = [0, ...cuts.map((cut) => cut % (stream.length + 1)).sort((a, b) => a - b), stream.length];
  return edges.slice(1).flatMap((end, index) => [...decoder.push(stream.subarray(edges[index], end))]);
}

t.test('frames survive however the stream is cut', async (t) => {
  const survive = (frames, cuts) =>
    isDeepStrictEqual(
      decode(Buffer.concat(frames.map(encodeFrame)), cuts),
      frames.map((it) => ({ ...it })),
    );
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(frame), fc.array(fc.nat()), survive), seeded));
});

t.test('a stream that ends early gives no frame', async (t) => {
  const silent = (one, cut) => decode(encodeFrame(one).subarray(0, cut % encodeFrame(one).length), []).length === 0;
  t.doesNotThrow(() => fc.assert(fc.property(frame, fc.nat(), silent), seeded));
});

t.test('what is not a frame is refused', async (t) => {
  t.throws(() => decode(Buffer.from('Welcome to the lab machine\n'), []), /expected a frame/);
  t.throws(() => decode(Buffer.from('6b01000000000000ffffffff', 'hex'), []), /expected a frame/);
});

t.test("the ops are the agent's", async (t) => {
  let next = 0;
  const header = readFileSync(packageFile('guest/agent/protocol.h'), 'utf8');
  const theirs = [...header.matchAll(/^\tOP_(\w+)(?: = (\d+))?,/gm)].map(([, name, value]) => {
    next = value ? Number(value) : next + 1;
    return [name.toLowerCase(), next];
  });
  t.strictSame(Object.fromEntries(theirs), ops);
});

t.test("the types of arguments are the agent's", async (t) => {
  const header = readFileSync(packageFile('guest/agent/protocol.h'), 'utf8');
  t.strictSame(
    [...header.matchAll(/^\tARG_(\w+),/gm)].map(([, name], index) => [name.replace('_', ''), index]),
    Object.entries(argTypes).map(([name, value]) => [name.toUpperCase(), value]),
  );
});
