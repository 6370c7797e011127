import t from 'tap';
import { startInStages } from './plan.js';

/** Runs kinds of probe, in each of which the call `crashes` goes wrong. Returns each start with its barred calls. */
async function starts(...kinds) {
  const log = [];
  const runKind = async ({ name, crashes }, barred) => {
    log.push([name, ...barred].join(', '));
    const stoppedAt = crashes && { verb: crashes, node: 'x', role: 'plain' };
    return [{ runs: [{ probe: { calls: [] }, stoppedAt, finished: { result: { findings: [] } } }] }];
  };
  await Promise.all(startInStages(kinds, runKind));
  return log;
}

t.test('a call that goes wrong is barred from later stages, and a slow probe starts first', async (t) => {
  const devices = { name: 'devices', stage: 0, bars: true, crashes: 'read' };
  const files = { name: 'files', stage: 1, bars: true };
  const later = [
    { name: 'unload', stage: 2 },
    { name: 'slow', stage: 1, slow: true },
  ];
  t.same(await starts(devices, files, ...later), ['devices', 'slow, read x', 'files, read x', 'unload, read x']);
  t.same((await starts(devices, { ...files, crashes: 'write' }, ...later)).slice(3).sort(), [
    'slow, read x, write x',
    'unload, read x, write x',
  ]);
  t.same(await starts({ ...devices, bars: undefined }, files), ['devices', 'files']);
});
