import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';

const settings = [
  'user.name=kernrig',
  'user.email=kernrig@example.invalid',
  'init.defaultBranch=master',
  'commit.gpgSign=false',
  'core.compression=0',
  'gc.auto=0',
].flatMap((setting) => ['-c', setting]);

export function testGit(cwd) {
  return async (...args) => (await execa('git', [...settings, ...args], { cwd })).stdout;
}

export function filesUnder(folder) {
  return readdirSync(folder, { recursive: true })
    .sort()
    .map((path) => {
      const { size, mtimeMs } = lstatSync(join(folder, path));
      return `${path} ${size} ${mtimeMs}`;
    });
}
