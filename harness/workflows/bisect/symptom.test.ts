import t from 'tap';
import { describeFinding } from '../../run/verdict.js';
import { rulesOut, symptomsOf } from './symptom.js';

const failed = (message, findings = []) => ({ result: { status: 'fail', message, findings, notes: [] } });

t.test('a run that stops at its first step says nothing of what is decided after the last', async (t) => {
  const [symptom] = symptomsOf(failed('the expected finding { kind: kasan } did not appear'));
  t.notOk(rulesOut(failed('step 1, a.yaml:3: open /dev/a\nit failed with ENOENT'), symptom, []));
  t.ok(rulesOut({ result: { status: 'pass', findings: [] } }, symptom, []));
});

t.test('nor does one whose later orders never ran', async (t) => {
  const inOrder = (finding) => failed(`in the order a,b:\n${describeFinding(finding)}`, [finding]);
  const [symptom] = symptomsOf(inOrder({ kind: 'kasan', title: 'KASAN: use-after-free in f', step: 2 }));
  const other = { kind: 'warning', title: 'WARNING in g', step: 2 };
  t.notOk(rulesOut(inOrder(other), symptom, []));
  t.ok(rulesOut(failed(describeFinding(other), [other]), symptom, []));
});
