import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import { packageFile } from '../../base/package-files.js';
import { readText } from '../../base/text-file.js';
import { Budget } from '../yaml/budget.js';
import { child, parseYaml } from '../yaml/document.js';
import { Problems, suggest } from '../yaml/problems.js';
import { oneOrMore, readLater, validateNode, withHint } from '../yaml/schema.js';
import { choice, formatVersion, hostPath, integer, line, memory } from '../yaml/values.js';
import { type KconfigOption, readFragment, readOptions } from './kconfig-option.js';

/** A kernel configuration, with the settings that are needed to run it. */
export interface Profile {
  name: string;
  /** The make target that creates the initial `.config`, or the text of the user's own. */
  base: string | { config: string };
  /** A later option overrides an earlier one of the same name. */
  options: KconfigOption[];
  /** The options that a prebuilt kernel must have to count as this profile. */
  defining: KconfigOption[];
  /** The options that select the full base when code needs one of them. Only a profile from tinyconfig has two bases. */
  core: KconfigOption[];
  /** The other options of the full base. */
  full: KconfigOption[];
  cmdline: string;
  /** The factor by which the default timeouts are scaled. */
  slowdown: number;
  memory: number;
}

/** The schema of a profile's name. An editor cannot know a project's own profiles, so it accepts any name. */
export function profileName(names: readonly string[]): z.ZodType<string> {
  return withHint({ scalars: [{ enum: names }, { type: ['string', 'number'] }] }, choice(names));
}

/** The default parent profile. Its options only make a guest work, so none of them is defining. */
const guestProfile = 'guest';

/** The value of `extends` for a profile with no parent. */
const noParent = 'none';

const profileSchema = (folder: string) =>
  z.strictObject({
    version: formatVersion.optional(),
    extends: line.optional(),
    base: line.pipe(z.string().regex(/^\w*config$/, 'must be a make target such as defconfig')).optional(),
    fragments: oneOrMore(hostPath(folder, 'file')).default([]),
    optional: oneOrMore(hostPath(folder, 'file')).default([]),
    full: oneOrMore(hostPath(folder, 'file')).default([]),
    kconfig: readLater,
    cmdline: line.optional(),
    slowdown: integer(1, 100).optional(),
    memory: memory.optional(),
  });

/** Finds profiles by name, first in the project and then among the built-in ones. */
export class Profiles {
  readonly #files: string[];
  readonly #loaded = new Map<string, Profile>();

  constructor(projectFolder: string) {
    const folders = new Set([join(projectFolder, 'kernel-configs'), packageFile('kernel-configs')]);
    this.#files = [...folders]
      .filter((folder) => existsSync(folder))
      .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
      .filter((file) => file.endsWith('.yaml'));
  }

  get names(): string[] {
    return [...new Set(this.#files.map((file) => basename(file, '.yaml')))].sort();
  }

  get(name: string): Profile {
    const profile = this.#loaded.get(name) ?? this.#read(name, []);
    this.#loaded.set(name, profile);
    return profile;
  }

  /** Skipping the files in `children` lets a project's `debug` extend the built-in `debug`. */
  #read(name: string, children: string[]): Profile {
    const file = this.#files.find((path) => basename(path, '.yaml') === name && !children.includes(path));
    if (!file) {
      const from = children.at(-1);
      const why = this.names.includes(name) ? 'extends itself' : `does not exist${suggest(name, this.names)}`;
      throw new UsageError(`${from ? `${displayPath(from)}: ` : ''}the profile "${name}" ${why}`);
    }
    const problems = new Problems();
    const budget = new Budget();
    const root = parseYaml(readText(file), file, problems, budget);
    const read = root && validateNode(profileSchema(dirname(file)), root, 'a profile', problems);
    const optional = (paths: string[] = []): KconfigOption[] =>
      paths.flatMap((path) => readFragment(path, problems, budget)).map((it) => ({ ...it, optional: true }));
    const own = [
      ...(read?.fragments ?? []).flatMap((path) => readFragment(path, problems, budget)),
      ...optional(read?.optional),
      ...readOptions(child(root, 'kconfig'), problems),
    ];
    const full = optional(read?.full);
    problems.check();
    const parentName =
      read?.extends ?? (name === guestProfile && file.startsWith(packageFile()) ? undefined : guestProfile);
    const parent =
      parentName === undefined || parentName === noParent ? undefined : this.#read(parentName, [...children, file]);
    const base = read?.base ?? parent?.base ?? 'tinyconfig';
    return {
      name,
      base,
      core: base === 'tinyconfig' ? (parent?.core ?? optional([packageFile('kernel-configs/core.config')])) : [],
      full: [...(parent?.full ?? []), ...full],
      options: [...(parent?.options ?? []), ...own],
      defining: name === guestProfile ? [] : [...(parent?.defining ?? []), ...own.filter((it) => !it.optional)],
      cmdline: [parent?.cmdline, read?.cmdline].filter(Boolean).join(' '),
      slowdown: read?.slowdown ?? parent?.slowdown ?? 1,
      memory: read?.memory ?? parent?.memory ?? 512,
    };
  }
}
