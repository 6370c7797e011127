import t from 'tap';
import { errnos } from '../../agent/errno.js';
import { adviceOn } from './advice.js';
import { ProbeFile } from './probes/calls.js';

const at = (path) => new ProbeFile({ path, type: 'file', writable: true });
const [dev, proc, attribute] = ['/dev/x', '/proc/x', '/sys/kernel/x'].map(at);

/** Each pair is a call, and a number that it returns, text that it reads, or an errno's name. */
function advise(...pairs) {
  return adviceOn(
    pairs.map(([call, answer]) => {
      const errno = errnos[answer] ?? 0;
      const data = Buffer.from(typeof answer === 'string' && !errno ? answer : '');
      return { call, reply: { ret: BigInt(errno ? -1 : data.length || answer), errno, data, extra: [] } };
    }),
  ).join('\n');
}

t.test('what is odd gets advice, once', async (t) => {
  const eager = [dev.open('rdonly', 'nonblock'), 3];
  t.match(advise([dev.read({ count: 1 }), 55], [dev.read({ count: 2 }), 55]), /^read of \/dev\/x returns more[^\n]*$/);
  t.match(advise([dev.read({ count: 1 }), 4294967285]), /EAGAIN in an unsigned int/);
  t.match(advise([dev.write({ count: 8, address: 0 }), 8]), /succeeds with a bad pointer/);
  t.match(advise([dev.write({ count: 8, address: 0 }), 'EPERM']), /"return -1"/);
  t.match(advise(eager, [dev.plainRead(), 'EINTR']), /waits in spite of O_NONBLOCK/);
  t.match(advise(eager, [dev.poll('0ms'), 1], [dev.plainRead(), 'EAGAIN']), /is there a \.poll/);
  t.match(advise([dev.open('wronly'), 3], [dev.plainWrite(), 0]), /returns 0/);
  t.match(advise([proc.plainRead(), 'hi\n'], [proc.plainRead(), 'hi\n']), /cat never ends/);
  t.match(advise([attribute.plainRead(), '1 1 0\0']), /ends in a NUL/);
  t.match(advise([attribute.plainRead(), '7\n'], [attribute.write({ data: 'A', count: 8 }), 8]), /accepts letters/);
});

t.test('what is correct gets none', async (t) => {
  t.equal(advise([dev.open('rdonly'), 3], [dev.plainRead(), 'EINTR']), '', 'a wait that a signal ends');
  t.equal(advise([dev.open('rdwr'), 3], [dev.open('rdwr'), 'EBUSY']), '', 'an exclusive open');
  t.equal(advise([dev.open('rdonly', 'nonblock'), 3], [dev.poll('0ms'), 0], [dev.plainRead(), 'EAGAIN']), '');
  t.equal(advise([dev.read({ count: 8, address: 0 }), 0], [dev.write({ count: 8, address: 0 }), 'EFAULT']), '');
  t.equal(advise([dev.plainRead(), 'hi\n'], [dev.plainRead(), 'hi\n']), '', 'a device may repeat itself');
  t.equal(advise([attribute.plainRead(), 'name\n'], [attribute.write({ data: 'A', count: 8 }), 8]), '');
});
