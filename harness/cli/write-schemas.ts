import { mkdirSync, writeFileSync } from 'node:fs';
import { packageFile } from '../package-files.js';
import { schemaFiles } from './schemas.js';

// The last step of `npm run build`.

mkdirSync(packageFile('dist/schemas'), { recursive: true });
for (const [name, text] of Object.entries(schemaFiles())) writeFileSync(packageFile('dist/schemas', name), text);
