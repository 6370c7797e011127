import t from 'tap';
import { firstCulprit } from './each.js';

t.test('a patch whose test could not run is neither passed nor blamed', async (t) => {
  const ran = (status, message) => ({ result: { status, message, findings: [], metrics: [] } });
  const culpritOf = (patched) =>
    firstCulprit([{ base: [ran('pass')], patched: [patched] }], undefined, { count: 1, total: 1 });
  t.equal(await culpritOf(ran('pass')), undefined);
  await t.rejects(culpritOf(ran('error', 'QEMU was killed')), {
    message: 'cannot tell whether patch 1 passes: QEMU was killed',
  });
});
