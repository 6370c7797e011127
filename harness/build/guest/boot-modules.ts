import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BuildContext } from '../context.js';
import type { Kernel } from '../kernel/kernel.js';
import { cpio, type Initramfs } from './initramfs.js';

/** The agent loads the modules in this folder, in name order, before it opens its virtio port. */
const folder = 'boot-modules';

/** Adds the drivers of the agent's port to an initramfs, if the kernel has them as modules. */
export async function withBootModules(base: Initramfs, kernel: Kernel, context: BuildContext): Promise<Initramfs> {
  const drivers = [`virtio_${kernel.bus ?? 'mmio'}`, 'virtio_console'];
  const modules = await kernel.inTreeModules(drivers.filter((name) => kernel.config.get(name.toUpperCase()) === 'm'));
  if (modules.length === 0) return base;
  const label = `the agent, busybox and the drivers of ${kernel.release}`;
  const recipe = { kind: 'initramfs', label, inputs: [base.id, kernel.id, modules] };
  const built = await context.cache.artifact(recipe, async (draft) => {
    const entries = modules.map(({ name, file }, index) => ({
      name: `${folder}/${String(index).padStart(2, '0')}-${name}.ko`,
      mode: 0o100644,
      content: readFileSync(file),
    }));
    // The kernel unpacks concatenated cpio archives.
    const archives = [readFileSync(base.file), cpio([{ name: folder, mode: 0o040755 }, ...entries])];
    writeFileSync(join(draft, 'initramfs'), Buffer.concat(archives));
    return {};
  });
  return { ...base, id: built.files.initramfs?.digest ?? built.key, file: join(built.folder, 'initramfs') };
}
