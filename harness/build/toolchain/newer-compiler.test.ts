import t from 'tap';
import { CodeError, classifyError } from '../../base/errors.js';
import { folderWith } from '../../testing/cli.js';
import { kbuildCompiler } from './compiler.js';
import { blameNewerCompiler } from './newer-compiler.js';

t.test('only a GCC that defaults to C23 is given another language', async (t) => {
  for (const name of ['gcc 15.1.0', 'aarch64-linux-gnu-gcc-16 16.1.0 in image 0123'])
    t.equal(kbuildCompiler('cc', name), 'cc -std=gnu17', name);
  for (const name of ['gcc 14.2.0', 'clang-21 21.1.8', 'cc of unknown version'])
    t.equal(kbuildCompiler('cc', name), 'cc', name);
});

t.test('a newer compiler is blamed only for an error that the user cannot have caused', async (t) => {
  const line = 'fs/open.c:3:1: error: too many arguments';
  function verdict({ linux = '6.1', first = line, ...build }) {
    const [version, patchlevel] = linux.split('.');
    const src = folderWith(t, { Makefile: `VERSION = ${version}\nPATCHLEVEL = ${patchlevel}\n` });
    const usual = {
      compiler: 'gcc 15.2.0',
      source: `v${linux}`,
      src,
      touched: [],
      existed: (path) => path !== 'new.h',
    };
    return classifyError(
      blameNewerCompiler(new CodeError(`the kernel does not build:\n${first}`), { ...usual, ...build }),
    );
  }
  t.match(verdict({}), { exitCode: 3, message: /gcc 15.2.0 is newer than Linux 6.1; .*--toolchain.*\nfs\/open.c:3:1/ });
  t.match(verdict({ source: 'debian:6.1 (6.1.1-1)', touched: ['fs/read.c', 'new.h'] }), { exitCode: 3 });
  t.match(verdict({ linux: '6.18', compiler: 'gcc 17.1.0' }), { exitCode: 3 });
  t.match(verdict({ source: '/home/me/linux' }), { exitCode: 1, message: /\ngcc 15.2.0 is newer than Linux 6.1; if/ });
  for (const build of [
    { compiler: 'gcc 14.2.0' },
    { compiler: 'clang 21.1.8' },
    { linux: '6.15' },
    { linux: '7.0' },
    { touched: ['fs/open.c'] },
    { touched: ['include/linux/fs.h'] },
    { touched: ['tools/objtool/check.c'], first: 'check.c:3:1: error: too many arguments' },
    { first: "open.c:(.text+0x1): undefined reference to `gone'" },
  ])
    t.match(verdict(build), { exitCode: 1, message: /^the kernel does not build:\n.*$/ }, JSON.stringify(build));
});
