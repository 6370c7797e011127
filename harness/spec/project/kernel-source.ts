import { existsSync } from 'node:fs';
import { InvalidValue } from '../../base/errors.js';
import { osRelease, packageManager } from '../../host/tools.js';
import { suggest } from '../yaml/problems.js';
import { resolveFrom } from '../yaml/values.js';

/** Where a kernel comes from. `text` is what the user wrote. */
export type KernelSource = { text: string } & (
  | { type: 'tree'; tree: 'next' | 'mainline' | 'stable'; tag?: string }
  | { type: 'git'; url: string; ref: string }
  | { type: 'debian'; series?: string }
  | { type: 'prebuilt'; package: string; file?: string }
  | { type: 'host' }
  | { type: 'path'; path: string; commit?: string }
);

const spellings =
  'next next-YYYYMMDD mainline vX.Y.Z git+URL#REF debian debian:X.Y prebuilt prebuilt:PACKAGE host'.split(' ');

/** The usual kernel of the host's distribution. Without apt to fetch it, that is the kernel which the host runs. */
function ownDistribution(text: string): KernelSource {
  if (packageManager() !== 'apt') return { text, type: 'host' };
  // Distributions that derive from Ubuntu have this field too.
  const name = osRelease('UBUNTU_CODENAME') ? 'linux-image-generic' : 'linux-image-amd64';
  return { text, type: 'prebuilt', package: name };
}

function prebuilt(text: string, folder: string): KernelSource {
  const name = text.slice('prebuilt:'.length).trim();
  if (name.endsWith('.deb')) {
    const file = resolveFrom(folder, name);
    if (!existsSync(file)) throw new InvalidValue(`names ${file}, which does not exist`);
    return { text, type: 'prebuilt', package: name, file };
  }
  if (/^[a-z0-9][a-z0-9+.-]+$/.test(name)) return { text, type: 'prebuilt', package: name };
  throw new InvalidValue(
    `must name a package or a .deb file, not "${text}"; plain prebuilt is this distribution's kernel`,
  );
}

/** Reads `--kernel` or `kernel:`; a path is relative to `folder`. */
export function parseKernelSource(text: string, folder: string): KernelSource {
  if (text === 'next' || text === 'mainline') return { text, type: 'tree', tree: text };
  const [, tree = '', commit = ''] = /^(.+)#([^#]+)$/.exec(text) ?? [];
  if ((tree === 'next' || tree === 'mainline') && /^[0-9a-f]{40}$/.test(commit))
    return { text, type: 'tree', tree, tag: commit };
  if (/^next-\d{8}$/.test(text)) return { text, type: 'tree', tree: 'next', tag: text };
  if (/^v\d+\.\d+(-rc\d+)?$/.test(text)) return { text, type: 'tree', tree: 'mainline', tag: text };
  if (/^v\d+\.\d+\.\d+$/.test(text)) return { text, type: 'tree', tree: 'stable', tag: text };
  const debian = /^debian(?::(\d+\.\d+))?$/.exec(text);
  if (debian) return { text, type: 'debian', series: debian[1] };
  if (text === 'host') return { text, type: 'host' };
  if (text === 'prebuilt') return ownDistribution(text);
  if (text.startsWith('prebuilt:')) return prebuilt(text, folder);
  if (text.startsWith('git+')) {
    const [, url, ref = 'HEAD'] = /^git\+([^#-][^#]*)(?:#([^\s-]\S*))?$/.exec(text) ?? [];
    if (url === undefined) throw new InvalidValue(`must look like git+URL#REF, not "${text}"`);
    return { text, type: 'git', url: url.includes(':') ? url : resolveFrom(folder, url), ref };
  }
  const path = resolveFrom(folder, text);
  if (text !== '' && existsSync(path)) return { text, type: 'path', path };
  if (tree && existsSync(resolveFrom(folder, tree)))
    return { text, type: 'path', path: resolveFrom(folder, tree), commit };
  if (/^[.~]|\//.test(text)) throw new InvalidValue(`names ${path}, which does not exist`);
  if (text.startsWith('linux-image-')) throw new InvalidValue(`is a package's name; write prebuilt:${text}`);
  const hint = /^\d+\.\d+/.test(text)
    ? `; write v${text} for the tag, or debian:${text.split('.', 2).join('.')} for the package`
    : suggest(text, spellings);
  throw new InvalidValue(`is "${text}", which is neither a kernel source nor a path${hint}`);
}
