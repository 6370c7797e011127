import { mkdirSync, writeFileSync } from 'node:fs';
import { packageFile } from '../../harness/base/package-files.js';
import { originFile, originOf } from '../../harness/workflows/init/action.js';
import { schemaFiles } from '../../harness/workflows/init/schemas.js';
import { bundleCommand } from './bundle.js';

// `npm run build` runs this after compiling the source.

mkdirSync(packageFile('dist/schemas'), { recursive: true });
for (const [name, text] of Object.entries(schemaFiles())) writeFileSync(packageFile('dist/schemas', name), text);
writeFileSync(packageFile(originFile), originOf(packageFile()) ?? '');
await bundleCommand();
