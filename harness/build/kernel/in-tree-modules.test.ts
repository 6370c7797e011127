import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { folderWith } from '../../testing/cli.js';
import { Cache } from '../cache/cache.js';
import { installedModules, openInTreeModules } from './in-tree-modules.js';

t.test('a soft dependency comes first, unless it needs the module that asks for it', async (t) => {
  const modinfo = {
    hash: ['depends=algapi', 'softdep=pre: helper'],
    helper: ['depends='],
    algapi: ['depends=', 'softdep=pre: manager'],
    manager: ['depends=hash'],
  };
  const folder = folderWith(t, { 'kernel/.keep': '' });
  for (const [name, fields] of Object.entries(modinfo)) {
    const input = `.section .modinfo\n${fields.map((field) => `.asciz "${field}"\n`).join('')}`;
    await execa('as', ['-o', join(folder, `kernel/${name}.ko`)], { input });
  }
  const { signal } = new AbortController();
  using cache = new Cache(join(folder, 'cache'), {}, signal);
  const open = openInTreeModules({ release: '1.2.3', folder, list: installedModules }, { cache, signal });
  const order = async (name) => (await open([name])).map((it) => it.name);
  t.strictSame(await order('hash'), ['helper', 'algapi', 'hash', 'manager']);
  t.strictSame(await order('algapi'), ['algapi', 'helper', 'hash', 'manager']);
  t.strictSame(await order('manager'), ['helper', 'algapi', 'hash', 'manager']);
});
