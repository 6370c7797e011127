import { chmodSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import t from 'tap';
import { errnoName } from '../../../agent/errno.js';
import { folderWith } from '../../../testing/cli.js';
import { FuseServer, opcodes } from './fuse.js';
import { SharedFiles } from './shared-files.js';

// runner-userland.slow.ts has a real kernel mount these files. Here the requests include some that no kernel sends.

function request(opcode, node, body = Buffer.alloc(0)) {
  const header = Buffer.alloc(40);
  header.writeUInt32LE(40 + body.length);
  header.writeUInt32LE(opcode, 4);
  header.writeUInt32LE(node, 16);
  return Buffer.concat([header, body]);
}

function range(offset, size) {
  const body = Buffer.alloc(40);
  body.writeUInt32LE(offset, 8);
  body.writeUInt32LE(size, 16);
  return body;
}

/** Each call returns the body of the reply, or the name of its error. */
function clientOf(named) {
  const server = new FuseServer(new SharedFiles(named));
  async function ask(...parts) {
    const whole = request(...parts);
    const reply = await buffer(server.serve([whole.subarray(0, 7), whole.subarray(7)]));
    return reply.readInt32LE(4) === 0 ? reply.subarray(16) : errnoName(-reply.readInt32LE(4));
  }
  async function lookUp(node, name) {
    const entry = await ask(opcodes.lookup, node, Buffer.from(`${name}\0`, 'latin1'));
    return typeof entry === 'string' ? entry : entry.readUInt32LE();
  }
  async function walk(path) {
    let node = 1;
    for (const name of path.split('/').slice(1)) node &&= await lookUp(node, name);
    return node;
  }
  async function list(path) {
    const [node, names] = [await walk(path), []];
    for (;;) {
      const part = await ask(opcodes.readdir, node, range(names.length, 64));
      if (part.length === 0) return names.slice(2).sort();
      for (let at = 0; at < part.length; at += (24 + names.at(-1).length + 7) & ~7)
        names.push(part.toString('latin1', at + 24, at + 24 + part.readUInt32LE(at + 16)));
    }
  }
  return { server, ask, lookUp, walk, list };
}

function hostFolder(t) {
  const files = ['open/a', 'open/key', 'home/note', 'home/work/mine', 'home/work/.env', 'home/work/.ssh/id'];
  const root = folderWith(t, Object.fromEntries([...files, 'home/work/.git/HEAD'].map((path) => [path, path])));
  for (const path of ['.', 'open', 'home/work/.git']) chmodSync(join(root, path), 0o755);
  for (const path of ['open/a', 'home/note', 'home/work/.git/HEAD']) chmodSync(join(root, path), 0o644);
  for (const path of ['home', 'home/work', 'home/work/.ssh']) chmodSync(join(root, path), 0o700);
  for (const path of ['open/key', 'home/work/mine', 'home/work/.env']) chmodSync(join(root, path), 0o600);
  return root;
}

t.test('a runner sees the public files and those that the suite names, and no key', async (t) => {
  const root = hostFolder(t);
  writeFileSync(Buffer.from(`${root}/home/work/\xff`, 'latin1'), '');
  const { ask, walk, list } = clientOf([join(root, 'open/a'), join(root, 'home/work')]);
  t.same(await list(`${root}/open`), ['a']);
  t.same(await list(`${root}/home`), ['work']);
  t.same(await list(`${root}/home/work`), ['.git', 'mine', '\xff']);
  t.same(await list(`${root}/home/work/.git`), ['HEAD']);
  for (const path of ['open/key', 'home/note', 'home/work/.env', 'home/work/.ssh/id'])
    t.equal(await walk(join(root, path)), 0, path);
  for (const path of ['/proc', '/sys', '/dev']) t.equal(await walk(path), 0, path);
  t.equal(`${await ask(opcodes.read, await walk(`${root}/home/work/mine`), range(5, 4096))}`, 'work/mine');
});

t.test('no request writes, follows a link or leaves its folder', async (t) => {
  const root = hostFolder(t);
  symlinkSync('key', join(root, 'open/to-key'));
  symlinkSync('../home', join(root, 'open/to-home'));
  const { server, ask, lookUp, walk } = clientOf([join(root, 'open/a')]);
  const [open, toKey, toHome] = await Promise.all(['', '/to-key', '/to-home'].map((it) => walk(`${root}/open${it}`)));
  t.equal(`${await ask(opcodes.readlink, toKey)}`, 'key');
  t.equal(await ask(opcodes.read, toKey, range(0, 10)), 'EINVAL');
  t.equal(await lookUp(toHome, 'note'), 'ENOTDIR');
  t.equal(await ask(opcodes.readdir, toHome, range(0, 4096)), 'ENOTDIR');
  for (const name of ['..', '.', '', '../home/note']) t.equal(await lookUp(open, name), 0, `"${name}"`);

  const before = readdirSync(root, { recursive: true });
  // These are SETATTR, MKDIR, UNLINK, RENAME, WRITE and CREATE.
  for (const opcode of [4, 9, 10, 12, 16, 35]) t.equal(await ask(opcode, open, Buffer.from('a\0b\0')), 'ENOSYS');
  t.same(readdirSync(root, { recursive: true }), before);
  t.equal(await ask(opcodes.getattr, 9999), 'ESTALE');
  t.equal(await ask(opcodes.read, await walk(`${root}/open/a`)), 'EIO', 'a request that is cut short');
  t.equal((await buffer(server.serve([Buffer.alloc(40), request(opcodes.getattr, 1)]))).length, 0);
});
