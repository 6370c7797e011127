import { isNative } from '../../base/architecture.js';
import { hasOption } from '../../build/kernel/kconfig/config.js';
import { nearMiss } from '../../build/kernel/kconfig/near-miss.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { KconfigOption } from '../../spec/project/kconfig-option.js';
import { withinBound } from '../../spec/suite/requirements.js';
import { Problems } from '../../spec/yaml/problems.js';
import type { Device } from '../../target/devices/device.js';
import type { SelectedTest } from './job.js';
import { isScript } from './tools.js';

/** A cache for each kernel, from an option name that its config lacks to the name that was probably meant. */
const meanings = new WeakMap<Kernel, Map<string, string | undefined>>();

/** A misspelt option would skip its tests on every kernel, or with `=n` on none. */
function checkSpelling(kernel: Kernel, options: KconfigOption[]): void {
  const problems = new Problems();
  const known = meanings.get(kernel) ?? new Map();
  meanings.set(kernel, known);
  for (const { name, at } of options.filter((it) => !kernel.config.has(it.name))) {
    if (!known.has(name)) known.set(name, nearMiss(name, kernel.optionNames()));
    if (!known.get(name)) continue;
    const otherwise = 'If other releases have it, name them under "requires: { kernel }"';
    problems.add(
      at,
      `Linux ${kernel.release} has no CONFIG_${name}; did you mean CONFIG_${known.get(name)}? ${otherwise}`,
    );
  }
  problems.check();
}

/** The first requirement of a test or its suite that a kernel does not meet, as the reason to skip the test. */
export function unmetBy(kernel: Kernel, { suite, test }: SelectedTest, devices: Device[]): string | undefined {
  const { config, release, toolchain } = kernel;
  const bound = test.requires.kernel.find((it) => !withinBound(release, it));
  if (!bound) checkSpelling(kernel, test.requires.kconfig);
  const option = test.requires.kconfig.find((it) => !hasOption(config, it));
  if (option) return `needs CONFIG_${option.name}=${option.value}`;
  if (bound) return `needs a kernel ${bound.text}, and this is ${release}`;
  for (const { name, drivers } of devices) {
    const lacking = drivers.find((it) => !config.has(it.option));
    if (lacking) return `needs CONFIG_${lacking.option} for its ${name}`;
  }
  if (!isNative(toolchain.arch) && suite.tools?.some((tool) => !isScript(tool)))
    return "needs a guest that can run the host's programs, for its tools";
  return undefined;
}
