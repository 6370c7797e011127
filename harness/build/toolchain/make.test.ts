import { execa } from 'execa';
import t from 'tap';
import { folderWith } from '../../testing/cli.js';
import { firstError, warningsIn } from './make.js';

t.test("an error inside a header's macro is put on the line that uses it", async (t) => {
  const headers = folderWith(t, { 'h.h': '#define INNER missing\n#define OUTER (INNER + 1)\n' });
  const errorIn = async (text) => {
    const cwd = folderWith(t, { 'a.c': `#include <h.h>\n${text}\n` });
    const options = { cwd, reject: false, env: { LC_ALL: 'C' } };
    return firstError((await execa('gcc', ['-fsyntax-only', '-I', headers, 'a.c'], options)).stderr.split('\n'));
  };
  t.match(await errorIn('int a = OUTER;'), /^a\.c:2:9: error: 'missing' undeclared.*\n +2 \| int a = OUTER;\n.*\^~+$/);
  t.match(await errorIn('#define OWN missing\nint a = OWN;'), /^a\.c:2:13: error: /, "one's own macro is to blame");
});

t.test('another compiler than the kernel had is named, and the same under another name is not', async (t) => {
  const warnings = (ours) =>
    warningsIn([
      'warning: the compiler differs from the one used to build the kernel',
      '  The kernel was built by: gcc-12 (Debian 12.2.0-14) 12.2.0',
      `  You are using:           ${ours}`,
      'a.c:1:1: warning: unused',
      'warning: pahole version differs from the one used to build the kernel',
    ]);
  t.same(warnings('gcc (Debian 12.2.0-14) 12.2.0'), ['a.c:1:1: warning: unused']);
  t.match(warnings('gcc (Debian 14.2.0-19) 14.2.0'), [/differs .*: gcc .*14\.2\.0, and not gcc-12 /, /unused/]);
});
