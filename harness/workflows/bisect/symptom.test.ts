import t from 'tap';
import { failuresOfFindings } from '../../results/failures.js';
import { rulesOut, symptomsOf } from './symptom.js';

const failed = (failures, findings = []) => ({ result: { status: 'fail', failures, findings, notes: [] } });

t.test('a run that stops at its first step says nothing of what is decided after the last', async (t) => {
  const [symptom] = symptomsOf(failed([{ kind: 'missing-finding', text: 'the expected finding did not appear' }]));
  t.notOk(rulesOut(failed([{ kind: 'answer', phase: 1, text: 'it failed with ENOENT' }]), symptom, []));
  t.ok(rulesOut({ result: { status: 'pass', findings: [] } }, symptom, []));
});

t.test('nor does one whose later orders never ran', async (t) => {
  const inOrder = (finding) =>
    failed(
      failuresOfFindings([finding]).map((it) => ({ ...it, variant: 'a,b' })),
      [finding],
    );
  const [symptom] = symptomsOf(inOrder({ kind: 'kasan', title: 'KASAN: use-after-free in f', step: 2 }));
  const other = { kind: 'warning', title: 'WARNING in g', step: 2 };
  t.notOk(rulesOut(inOrder(other), symptom, []));
  t.ok(rulesOut(failed(failuresOfFindings([other]), [other]), symptom, []));
});
