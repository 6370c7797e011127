import { mkdirSync, writeFileSync } from 'node:fs';
import { packageFile } from '../../harness/base/package-files.js';
import { schemaFiles } from '../../harness/workflows/init/schemas.js';
import { bundleCommand } from './bundle.js';

// What `npm run build` does once the source is compiled.

mkdirSync(packageFile('dist/schemas'), { recursive: true });
for (const [name, text] of Object.entries(schemaFiles())) writeFileSync(packageFile('dist/schemas', name), text);
await bundleCommand();
