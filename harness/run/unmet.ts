import { holds } from '../build/kconfig/config.js';
import type { Kernel } from '../build/kernel.js';
import { isNative } from '../spec/architecture.js';
import { withinBound } from '../spec/requirements.js';
import type { Selected } from './job.js';

/** What a test needs of a kernel, by its own word or by what its suite uses, and this one lacks. */
export function unmetBy({ config, release, toolchain }: Kernel, { suite, test }: Selected): string | undefined {
  const option = test.requires.kconfig.find((it) => !holds(config, it));
  if (option) return `needs CONFIG_${option.name}=${option.value}`;
  const bound = test.requires.kernel.find((it) => !withinBound(release, it));
  if (bound) return `needs a kernel ${bound.text}, and this is ${release}`;
  if (suite.vm.disk && !config.has('VIRTIO_BLK')) return 'needs CONFIG_VIRTIO_BLK for its disk';
  if (suite.tools?.length && !isNative(toolchain.arch))
    return "needs a guest that can run the host's programs, for its tools";
  return undefined;
}
