import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { folderWith } from '../../testing/cli.js';
import { verifiedManifest, writeManifest } from './manifest.js';

for (const name of ['bzImage', 'modules/fs/vfat.ko']) {
  t.test(`a kernel whose ${name} lost its time on the way is whole, unless the content changed`, async (t) => {
    const folder = folderWith(t, { [name]: 'built' });
    writeManifest(folder, 'a kernel', {});
    utimesSync(join(folder, name), 1, 1);
    t.match(verifiedManifest(folder), { label: 'a kernel' });
    writeFileSync(join(folder, name), 'burnt');
    utimesSync(join(folder, name), 1, 1);
    t.equal(verifiedManifest(folder), undefined);
  });
}
