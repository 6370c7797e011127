import t from 'tap';
import { parseYaml } from '../yaml/document.js';
import { Problems } from '../yaml/problems.js';
import { readRequirements, withinBound } from './requirements.js';

t.test('versions compare by number, in as many places as the bound has', async (t) => {
  const cases = [
    ['6.12.30', '>=6.9', true],
    ['6.1.195', '>=6.9', false],
    ['6.12.30', '<=6.12', true],
    ['6.12.30', '>6.12', false],
    ['7.3.0-rc1-next-20261224', '>= 6.9, <7', false],
    ['7.3.0-rc1-next-20261224', '=7.3', true],
  ];
  for (const [release, bounds, expected] of cases) {
    const problems = new Problems();
    const { kernel } = readRequirements(parseYaml(`kernel: "${bounds}"`, 'x', problems), problems);
    problems.check();
    t.equal(
      kernel.every((bound) => withinBound(release, bound)),
      expected,
      `${release} ${bounds}`,
    );
  }
});
