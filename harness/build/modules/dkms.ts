import { join } from 'node:path';
import { readIfThere } from '../../host/whole-file.js';

// dkms.conf is a shell script. kernrig reads its assignments as text, so that `lint` runs none of a module's code.

/** What a folder's dkms.conf says about its build. */
export interface DkmsConf {
  /** The subfolders in which its modules are built. */
  locations: string[];
  /** The `NAME=VALUE` words of its make command. */
  variables: string[];
  /** The shell line to run before make. */
  preBuild?: string;
  /** The options without which it refuses to build. */
  options: string[];
}

/** The places of one build, for the variables that DKMS would set. */
export interface BuildPlaces {
  release: string;
  headers: string;
  copy: string;
}

const quoted = String.raw`"(?:\\[^]|[^"\\])*"|'[^']*'|\\.`;
const word = String.raw`(?:${quoted}|\$\([^)]*\)|\$\{[^}]*\}|\x60[^\x60]*\x60|[^\s;&|"'\\])`;
const assignment = new RegExp(String.raw`^[ \t]*(?:export[ \t]+)?(\w+)(?:\[\d+\])?=(${word}*)`, 'gm');

/** kernrig sets these variables itself, since they choose the kernel, the compiler and the form of make's log. */
const ours = /^(M|O|V|PWD|SUBDIRS|ARCH|CC|LD|LLVM|CROSS_COMPILE|KCFLAGS|KBUILD_\w+|KERNEL(RELEASE|VERSION))=/;

/** Removes a shell word's quotes and expands the known variables. Any other expansion stays as it is written. */
function evaluate(text: string, known: ReadonlyMap<string, string>): string {
  const expand = (part: string): string =>
    part.replace(
      /\\(["\\$`])|\$(\w+)|\$\{(\w+)(?::?-[^}]*)?\}/g,
      (whole, escaped, bare, braced) => escaped ?? known.get(bare ?? braced) ?? whole,
    );
  return text.replace(new RegExp(`${quoted}|[^"'\\\\]+`, 'g'), (part) => {
    if (part.startsWith("'")) return part.slice(1, -1);
    if (part.startsWith('\\')) return part.slice(1);
    return expand(part.startsWith('"') ? part.slice(1, -1) : part);
  });
}

/** Reads a folder's dkms.conf, if it has one. Without `places`, the variables that name a kernel are left out. */
export function readDkms(folder: string, places?: BuildPlaces): DkmsConf {
  const text = (readIfThere(join(folder, 'dkms.conf')) ?? '').replace(/\r/g, '').replace(/\\\n/g, ' ');
  const given = new Map(Object.entries(places ? { kernelver: places.release, kernel_source_dir: places.headers } : {}));
  const known = new Map(given);
  const assigned: [name: string, value: string][] = [];
  for (const [, name = '', written = ''] of text.matchAll(assignment)) {
    let value = evaluate(written, known);
    if (places) {
      value = value
        .replace(/\$\{?dkms_tree\}?\/[^/\s]+\/[^/\s]+\/build/g, () => places.copy)
        .replaceAll(`/lib/modules/${places.release}/build`, () => places.headers);
    }
    if (!given.has(name)) known.set(name, value);
    assigned.push([name, value]);
  }
  const values = (key: string): string[] => assigned.flatMap(([name, value]) => (name === key ? value : []));
  const words = (values('MAKE')[0]?.match(new RegExp(`${word}+`, 'g')) ?? []).map((it) => evaluate(it, known));
  return {
    locations: values('BUILT_MODULE_LOCATION').map((path) => join(path, '.').replace(/\/$/, '')),
    variables: words.filter((it) => /^\w+=[^$`]*$/.test(it) && !ours.test(it)),
    preBuild: values('PRE_BUILD')[0]?.trim() || undefined,
    options: values('BUILD_EXCLUSIVE_CONFIG')[0]?.match(/(?<=(?<!!)CONFIG_)\w+/g) ?? [],
  };
}
