import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Cache } from '../../build/cache/cache.js';
import { readJson, writeJson } from '../../build/cache/json-file.js';
import { folderWith } from '../../testing/cli.js';
import { KvmRecord } from './kvm-verdict.js';

const minute = 60_000;
const day = 24 * 60 * minute;
const slow = 'the kernel did not boot: the agent did not answer within 6.0 s';
const refusal = (why) =>
  `cannot boot the machine: QEMU exited with status 1: qemu-kvm: -accel kvm: failed to initialize kvm: ${why}`;

function newRecord(t) {
  const cache = new Cache(folderWith(t), undefined, undefined);
  return { record: new KvmRecord(cache, 'sh'), cache };
}

let now = 0;

/** Writes a verdict once the last has expired, and asserts that it holds for `ms` and no longer. */
function assertLasts(t, record, failure, ms) {
  record.write(failure, now);
  now += ms;
  t.strictSame(record.read(now - 1), { failure, until: now });
  t.equal(record.read(now), undefined);
}

t.test('a slow boot is remembered for minutes, and longer each time that it recurs', async (t) => {
  const { record } = newRecord(t);
  for (const minutes of [5, 20, 80, 320, 1280, 1440, 1440]) assertLasts(t, record, slow, minutes * minute);
  assertLasts(t, record, undefined, day);
  assertLasts(t, record, slow, 5 * minute);
  t.equal(record.read(now - 2 * day), undefined, 'a clock that is set back does not prolong it');
});

t.test('runs that fail together count as one', async (t) => {
  const { record } = newRecord(t);
  for (let run = 0; run < 3; run++) record.write(slow, now);
  assertLasts(t, record, slow, 5 * minute);
});

t.test('an error that may pass is no refusal', async (t) => {
  const killed = 'cannot boot the machine: QEMU was killed by SIGKILL: qemu-kvm: warning';
  for (const failure of [refusal('Device or resource busy'), refusal('Cannot allocate memory'), killed])
    assertLasts(t, newRecord(t).record, failure, 5 * minute);
});

t.test('a refusal holds until the host reboots or QEMU changes', async (t) => {
  const { record, cache } = newRecord(t);
  const failure = refusal('Invalid argument');
  record.write(failure, 0);
  t.match(record.read(1000 * day), { failure });
  t.equal(new KvmRecord(cache, 'env').read(0), undefined);
  const note = join(cache.folder, 'notes', readdirSync(join(cache.folder, 'notes'))[0]);
  writeJson(note, { ...readJson(note), bootId: 'an earlier boot' });
  t.equal(record.read(0), undefined);
});
