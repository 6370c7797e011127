import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

// The package finds itself by name, because this file runs both from dist/ and from bundle/.
const root = dirname(fileURLToPath(import.meta.resolve('kernrig/package.json')));

export function packageFile(...parts: string[]): string {
  return join(root, ...parts);
}
