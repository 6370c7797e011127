import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { parse, stringify } from 'yaml';
import { packageFile } from '../base/package-files.js';
import { requireProgram } from '../host/tools.js';
import { runAction } from '../testing/action-runner.js';
import { cloneOfCheckout } from '../testing/checkout.js';
import { folderWith } from '../testing/cli.js';
import { starterWorkflow } from '../workflows/init/templates.js';

// These need actionlint on PATH; with shellcheck there too, it also checks the scripts.

const actionlint = (args, input) =>
  execa(requireProgram('actionlint'), args, { cwd: packageFile(), input, all: true, reject: false });
const clean = { exitCode: 0, all: '' };

t.test('the workflows pass actionlint', async (t) => t.has(await actionlint([]), clean));

t.test("so do the action's steps, as a reusable workflow's: actionlint does not read an action's own", async (t) => {
  const { inputs, runs } = parse(readFileSync(packageFile('action.yml'), 'utf8'));
  const typed = Object.entries(inputs).map(([name, input]) => [name, { ...input, type: 'string' }]);
  const on = { workflow_call: { inputs: Object.fromEntries(typed) } };
  t.has(
    await actionlint(['-'], stringify({ on, jobs: { all: { 'runs-on': 'ubuntu-24.04', steps: runs.steps } } })),
    clean,
  );
});

t.test("so do the manual's workflows", async (t) => {
  const blocks = [...readFileSync(packageFile('docs/ci.md'), 'utf8').matchAll(/^```yaml\n(on:[\s\S]*?)^```/gm)];
  t.ok(blocks.length > 0);
  for (const [, workflow] of blocks) t.has(await actionlint(['-'], workflow), clean);
});

t.test('so do the workflows that init writes', async (t) => {
  for (const action of [{ uses: 'a/b@main' }, { uses: './ci/node_modules/kernrig', installIn: './ci' }])
    t.has(await actionlint(['-'], starterWorkflow(action, `my: $\{{ module }}`)), clean);
});

t.test('the action installs itself from a bare copy of the repository, as GitHub fetches it', async (t) => {
  const workspace = folderWith(t, { 'kernrig.yaml': 'matrix: { kernel: ., profile: [preempt, debug] }' });
  const env = { KERNRIG_CACHE: join(workspace, 'cache') };
  const job = await runAction(
    { command: 'matrix' },
    { workspace, store: folderWith(t), actionPath: await cloneOfCheckout(t), env },
  );
  t.equal(job.exitCode, 0, 'exit 0', { log: job.log });
  t.match(JSON.parse(job.outputs.matrix), { include: [{ profile: 'preempt' }, { profile: 'debug' }] });
});
