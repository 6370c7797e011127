import { packageFile } from '../../harness/base/package-files.js';
import { longerByAtMost, type Row } from './row.js';
import { alternate } from './stopwatch.js';
import { kernrig, type Workshop } from './workshop.js';

/** The commands that build and boot nothing. */
export async function startUp(workshop: Workshop): Promise<Row[]> {
  const { node, lint, help } = await alternate(15, {
    node: () => workshop.run([process.execPath, '-e', '0'], /^$/),
    lint: () => workshop.run([...kernrig, 'lint', packageFile('suites/fibdrv/classic.yaml')], /^no mistakes/),
    help: () => workshop.run([...kernrig, '--help'], /^Usage/),
  });
  const baseline = { against: 'node -e 0', theirs: node };
  return [
    longerByAtMost(0.3, { work: 'lint of one suite', ours: lint, ...baseline }),
    longerByAtMost(0.3, { work: '--help', ours: help, ...baseline }),
  ];
}
