import { execa } from 'execa';
import { packageFile } from '../base/package-files.js';
import { shellJoin } from '../base/shell-line.js';
import { endWithTest, folderWith, until } from './cli.js';

/** Follows a child's output. `expect` waits for the next match, and throws if the child ends first. */
export function follow(child) {
  let [printed, seen, over] = ['', 0, false];
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (bytes) => {
      printed += `${bytes}`.replaceAll('\r', '');
    });
  void child.then(() => {
    over = true;
  });
  return {
    printed: () => printed,
    async expect(pattern) {
      await until(() => over || pattern.test(printed.slice(seen)));
      const found = pattern.exec(printed.slice(seen));
      if (!found) throw new Error(`it ended without printing ${pattern}:\n${printed}`);
      seen += found.index + found[0].length;
      return found;
    },
  };
}

/** Starts kernrig on this project's kernel, on a pseudo-terminal of 31 rows and 101 columns. */
export async function onTerminal(t, [command, ...args], files = {}) {
  const words = [process.execPath, packageFile('bin/kernrig.js'), command, '--config', packageFile('kernrig.yaml')];
  const line = `stty rows 31 columns 101; tty; stty -g; trap : INT; ${shellJoin([...words, ...args])}; echo "ended with $?"; stty -g`;
  const child = execa('/usr/bin/env', ['-u', 'NODE_OPTIONS', 'script', '--quiet', '--command', line, '/dev/null'], {
    cwd: folderWith(t, files),
    env: { SHELL: '/bin/sh', TERM: 'dumb' },
    reject: false,
  });
  endWithTest(t, child, 'SIGKILL');
  const { expect, printed } = follow(child);
  const [, device, settings] = await expect(/^(\/dev\/pts\/\d+)\n(\S+)\n/);
  return {
    expect,
    printed,
    type: (keys) => child.stdin.write(keys),
    resize: (rows, columns) => execa('stty', ['-F', device, 'rows', `${rows}`, 'columns', `${columns}`]),
    async ended() {
      const [, code, after] = await expect(/ended with (\d+)\n(\S+)\n/);
      t.equal(after, settings, 'the terminal is left as it was');
      return Number(code);
    },
  };
}
