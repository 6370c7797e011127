import t from 'tap';
import { argumentsFor, markerBytes, markers } from './fields.js';
import { hintsFor } from './hints.js';
import { completed, normalized } from './program.js';

const constant = (wanted, seen, size = 4) => ({ type: 'constant', detail: size, a: BigInt(wanted), b: BigInt(seen) });
const text = (operand, string) => {
  const bytes = Buffer.alloc(16);
  bytes.write(string);
  return { type: 'text', detail: operand, a: bytes.readBigUInt64LE(), b: bytes.readBigUInt64LE(8) };
};
const learned = (call, ...events) =>
  hintsFor(call, events).flatMap(({ calls }) => calls.flatMap((it) => it?.value ?? []));
const [ioctl] = argumentsFor({ verb: 'ioctl', value: { fd: 'x' }, fd: 'x' }, markers.request);
const write = (data) => ({ verb: 'write', value: { fd: 'x', hex: Buffer.from(data).toString('hex') } });
const written = (...given) => learned(...given).map(({ hex }) => `${Buffer.from(hex, 'hex')}`);
const requests = (...events) => [...new Set(learned(ioctl, ...events).map(({ request }) => request))];

t.test('the number of an ioctl is learned whole, or part by part', async (t) => {
  t.match(learned(ioctl, constant(0xc0086201, markers.request))[0], { request: 0xc0086201, hex: /^\w{16}$/ });
  t.ok(requests(constant(0x62, 0x7e)).includes(0x9d5c623b));
  t.ok(requests(constant(0x6200, 0x7e00)).includes(0x9d5c623b));
  t.ok([0, 1, 2].every((number) => requests(constant(2, 0x3b)).includes(0x9d5c7e00 + number)));
});

t.test('a magic value, a limit and a pointer are put where their markers were', async (t) => {
  const bytes = markerBytes(256);
  const [ioctl] = argumentsFor({ verb: 'ioctl', value: { fd: 'x' }, fd: 'x' }, 0x6202);
  const wordsAt = (at, event) => learned(ioctl, event).map(({ hex }) => Buffer.from(hex, 'hex').readUInt32LE(at));
  t.same(wordsAt(12, constant(32, bytes.readUInt32LE(12))), [32, 33, 31]);
  t.same(wordsAt(12, constant(63, bytes.readUInt32LE(12) - 1)), [64, 65, 63], 'also if the compiler subtracted 1');
  t.same(wordsAt(0, constant(0x41424344, bytes.readUInt32BE(0)))[0], 0x44434241, 'or the module swapped the bytes');
  const copy = { type: 'userRead', a: bytes.readBigUInt64LE(16), b: 40n };
  t.match(learned(ioctl, copy), [{ fields: { 16: { pointer: 256 } }, hex: /^\w{1024}$/ }]);
});

t.test('text gets the words, formats, numbers and lengths that the module compares it with', async (t) => {
  t.ok(written(write('kernrig\n'), text(0, 'kernrig\n'), text(1, 'scaled')).includes('scaled\n'));
  t.ok(written(write('kernrig\n'), text(0, 'kernrig\n'), text(1, 'gain %u')).includes('gain 1234567'));
  t.ok(written(write('gain 1234567'), constant(3999, 1234566)).includes('gain 4000'));
  t.same(written(write('AAAAA'), constant(7, 5, 8)), ['AAAAAAA', 'AAAAAAAA', 'AAAAAA']);
  t.same(written(write('AAAAA'), constant(7, 900)), [], 'and nothing from a comparison of something else');
});

t.test('a program uses only what is open, and closes all of it', async (t) => {
  const call = (verb, value) => ({ verb, value, fd: value.fd ?? value.map });
  const [open, read, close] = [call('open', { as: 'x' }), call('read', { fd: 'x' }), call('close', { fd: 'x' })];
  const program = normalized([read, open, open, call('mmap', { fd: 'x', as: 'map' }), close, read, open]);
  t.same(
    completed(program).map(({ verb }) => verb),
    ['open', 'mmap', 'close', 'open', 'close', 'munmap'],
  );
});
