import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Architecture, allArchitectures } from '../../../base/architecture.js';
import { UsageError } from '../../../base/errors.js';
import { readIfThere } from '../../../host/whole-file.js';
import { formatOption, type KconfigOption } from '../../../spec/project/kconfig-option.js';
import type { Profile } from '../../../spec/project/profile.js';
import { formatPosition } from '../../../spec/yaml/problems.js';
import type { Remember } from './answers.js';
import { hasOption, type KernelConfig, parseConfig } from './config.js';
import { explainDropped } from './explain.js';
import type { Changes } from './solve.js';
import { readSymbols } from './symbols.js';

export class DroppedOption extends UsageError {}

/** An output folder of Kbuild, and the way to run make for it. */
export interface OutputFolder {
  src: string;
  out: string;
  arch: Architecture;
  make(target: string): Promise<unknown>;
  remember: Remember;
}

/** The file in an output folder that Kbuild takes for the top Kconfig file. */
export const topKconfig = 'Kconfig.kernrig';

/** An option without a prompt cannot be set in `.config`, so two options that kernrig appends to Kconfig select it. */
function writeTopKconfig({ src, out }: OutputFolder, selected: Changes): void {
  const selectors = (['m', 'y'] as const).flatMap((level) => {
    const lines = [...selected].flatMap(([name, value]) => (value === level ? `\tselect ${name}\n` : []));
    return lines.length > 0
      ? `\nconfig KERNRIG_SELECTS_${level.toUpperCase()}\n\tdef_tristate ${level}\n${lines.join('')}`
      : [];
  });
  const text = readFileSync(join(src, 'Kconfig'), 'utf8') + selectors.join('');
  if (readIfThere(join(out, topKconfig)) !== text) writeFileSync(join(out, topKconfig), text);
}

/** Leaves the folder with the `.config` that a make target turns `before` into, and returns its text. */
async function runKconfig(
  folder: OutputFolder,
  target: string,
  before = '',
  selected: Changes = new Map(),
): Promise<string> {
  const file = join(folder.out, '.config');
  writeTopKconfig(folder, selected);
  const text = await folder.remember([target, before, [...selected]], async () => {
    if (before) writeFileSync(file, before);
    else rmSync(file, { force: true });
    await folder.make(target);
    return readFileSync(file, 'utf8');
  });
  writeFileSync(file, text);
  return text;
}

/** Runs Kconfig with some options on top of the start, and returns the `.config` that results. */
export type Configure = (options: Pick<KconfigOption, 'name' | 'value'>[], selected?: Changes) => Promise<KernelConfig>;

/** Makes the `.config` that a profile starts from. `base` is a make target, or the text of the user's own `.config`. */
export async function startConfig(folder: OutputFolder, base: Profile['base']): Promise<Configure> {
  const { arch } = folder;
  const owner = allArchitectures.find(({ name }) => typeof base === 'string' && base.startsWith(`${name}_`)) ?? arch;
  if (owner !== arch)
    throw new UsageError(
      `the profile starts from ${base}, which is for ${owner.name}; ${arch.name} needs one with another "base"`,
    );
  const start = typeof base === 'string' ? await runKconfig(folder, base) : `${base.config}\n`;
  return async (options, selected) => {
    const before = start + options.map((option) => `${formatOption(option)}\n`).join('');
    return parseConfig(await runKconfig(folder, 'olddefconfig', before, selected));
  };
}

/** The text of a folder's `.config`, without the two options that only select others. */
export function effectiveConfig(out: string): string {
  return readFileSync(join(out, '.config'), 'utf8').replace(/^CONFIG_KERNRIG_SELECTS_.*\n/gm, '');
}

/** Throws if Kconfig silently dropped an option that is not optional. */
export function checkConfig({ src, arch }: OutputFolder, config: KernelConfig, options: KconfigOption[]): void {
  const differing = options.filter((option) => !option.optional && !hasOption(config, option));
  if (differing.length === 0) return;
  const symbols = readSymbols(src, basename(arch.folder));
  const messages = differing.map((option) => {
    const asked = `CONFIG_${option.name}=${option.value}`;
    return `${formatPosition(option.at)}: ${asked} was dropped: ${explainDropped(option, config, symbols)}`;
  });
  throw new DroppedOption(messages.join('\n'));
}
