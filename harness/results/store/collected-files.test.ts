import t from 'tap';
import { folderWith } from '../../testing/cli.js';
import { readCollected, writeCollected } from './collected-files.js';
import { OwnFiles } from './own-files.js';

function store(t, files) {
  const [root, result] = [folderWith(t), { log: 't.log', notes: [] }];
  writeCollected(new OwnFiles(root), result, files);
  return readCollected(root, result);
}

t.test("collected files get names that GitHub's upload-artifact accepts", async (t) => {
  const names = {
    '/sys/0000:00:03.0/vendor': '/sys/0000%3a00%3a03.0/vendor',
    '/.cache/.config': '/%2ecache/%2econfig',
    '/"*<>?\\|\r\n': '/%22%2a%3c%3e%3f%5c%7c%0d%0a',
    '/a:b': '/a%3ab',
    '/a%3ab': '/a%3ab.2',
    '/100% é.txt': '/100% é.txt',
  };
  const stored = store(t, new Map(Object.keys(names).map((name) => [name, Buffer.from(name)])));
  t.strictSame(Object.fromEntries([...stored].map(([path, content]) => [`${content}`, path])), names);
  t.strictSame(store(t, stored), stored, 'and keep them when the results are merged');
});
