import { packageFile } from '../../harness/base/package-files.js';
import { longerByAtMost, type Measurement } from './measurement.js';
import { kernrig, type WorkFolder } from './work-folder.js';

/** Times the commands that build and boot nothing. */
export async function startUp(folder: WorkFolder): Promise<Measurement[]> {
  const { node, lint, help } = await folder.alternate(15, {
    node: () => folder.run([process.execPath, '-e', '0'], /^$/),
    lint: () => folder.run([...kernrig, 'lint', packageFile('suites/fibdrv/classic.yaml')], /^no mistakes/),
    help: () => folder.run([...kernrig, '--help'], /^Usage/),
  });
  const baseline = { against: 'node -e 0', theirs: node };
  return [
    longerByAtMost(0.15, { work: 'lint of one suite', ours: lint, ...baseline }),
    longerByAtMost(0.3, { work: '--help', ours: help, ...baseline }),
  ];
}
