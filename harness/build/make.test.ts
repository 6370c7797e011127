import { execa } from 'execa';
import t from 'tap';
import { folderWith } from '../testing/cli.js';
import { firstError } from './make.js';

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
