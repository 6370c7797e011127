import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Architecture, allArchitectures } from '../../../base/architecture.js';
import { UsageError } from '../../../base/errors.js';
import { formatOption, type KconfigOption } from '../../../spec/project/kconfig-option.js';
import { formatPosition } from '../../../spec/yaml/problems.js';
import { hasOption, parseConfig } from './config.js';
import { explainDropped } from './explain.js';
import { readSymbols } from './symbols.js';

export class DroppedOption extends UsageError {}

interface Configuration {
  src: string;
  out: string;
  arch: Architecture;
  base: string;
  options: KconfigOption[];
  make: (target: string) => Promise<unknown>;
}

/** Writes `.config`, and throws if Kconfig silently dropped a wanted option. */
export async function configure({ src, out, arch, base, options, make }: Configuration): Promise<void> {
  const owner = allArchitectures.find(({ name }) => base.startsWith(`${name}_`)) ?? arch;
  if (owner !== arch)
    throw new UsageError(
      `the profile starts from ${base}, which is for ${owner.name}; ${arch.name} needs one with another "base"`,
    );
  const file = join(out, '.config');
  rmSync(file, { force: true });
  await make(base);
  appendFileSync(file, options.map((option) => `${formatOption(option)}\n`).join(''));
  await make('olddefconfig');

  const config = parseConfig(readFileSync(file, 'utf8'));
  const differing = options.filter((option) => !option.optional && !hasOption(config, option));
  if (differing.length === 0) return;
  const symbols = readSymbols(src, basename(arch.folder));
  const messages = differing.map((option) => {
    const asked = `CONFIG_${option.name}=${option.value}`;
    return `${formatPosition(option.at)}: ${asked} was dropped: ${explainDropped(option, config, symbols)}`;
  });
  throw new DroppedOption(messages.join('\n'));
}
