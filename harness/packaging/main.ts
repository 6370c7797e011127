import { mkdirSync, writeFileSync } from 'node:fs';
import { schemaFiles } from '../cli/schemas.js';
import { packageFile } from '../package-files.js';
import { bundleCommand } from './bundle.js';

// What `npm run build` does once the source is compiled.

mkdirSync(packageFile('dist/schemas'), { recursive: true });
for (const [name, text] of Object.entries(schemaFiles())) writeFileSync(packageFile('dist/schemas', name), text);
await bundleCommand();
