import { Argument, program } from 'commander';
import { execa } from 'execa';
import { packageFile } from '../../harness/base/package-files.js';
import { compiled, testFiles } from '../test-files.js';
import { areas, isInArea } from './areas.js';

const names = areas.map(({ name }) => name);
program
  .name('npm run test:slow --')
  .addArgument(new Argument('[areas...]', 'the areas to run; all of them by default').choices(names))
  .option('--matrix', 'print the areas as the matrix of a GitHub job, and run nothing')
  .parse();
const chosen = areas.filter(({ name }) => program.args.length === 0 || program.args.includes(name));

if (program.opts().matrix) {
  console.log(JSON.stringify({ include: chosen }));
} else {
  const files = testFiles('slow')
    .filter((file) => chosen.some((area) => isInArea(file, area)))
    .map(compiled);
  const seconds = 60 * Math.max(...chosen.map(({ minutes }) => minutes));
  const { exitCode } = await execa('tap', ['--jobs=1', `--timeout=${seconds}`, ...files], {
    cwd: packageFile(),
    preferLocal: true,
    stdio: 'inherit',
    reject: false,
  });
  process.exitCode = exitCode ?? 1;
}
