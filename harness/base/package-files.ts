import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

// The package finds itself by name, because this file runs both from dist/ and from bundle/.
const root = dirname(createRequire(import.meta.url).resolve('kernrig/package.json'));

export function packageFile(...parts: string[]): string {
  return join(root, ...parts);
}
