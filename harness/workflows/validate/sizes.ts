import { statSync } from 'node:fs';
import { basename } from 'node:path';
import type { Kernel } from '../../build/kernel/kernel.js';
import { binutil } from '../../build/toolchain/toolchain.js';
import type { BuildChange } from '../../results/validation.js';

/** Reads `nm --print-size`. A function's size includes its cold part, its clones and statics of the same name. */
export function functionSizes(listing: string): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const [, size = '', name = ''] of listing.matchAll(/^\w+ (\w+) [tTwW] (?!__pfx_|__cfi_)([^.\s]+)/gm)) {
    // Some generated names hold a line number or a count, which any edit above them changes.
    const stable = name.replace(/_\d+_\d+(?=_|$)/, '');
    sizes.set(stable, (sizes.get(stable) ?? 0) + Number.parseInt(size, 16));
  }
  return sizes;
}

async function measure(
  { toolchain, vmlinux = '', image }: Kernel,
  signal: AbortSignal,
): Promise<{ text: number; image: number; functions: Map<string, number> }> {
  const sections = await binutil(toolchain, 'size', ['-A', '-d', vmlinux], { signal });
  const symbols = await binutil(toolchain, 'nm', ['--print-size', '--no-sort', vmlinux], { signal });
  return {
    text: Number(/^\.text +(\d+)/m.exec(sections)?.[1] ?? 0),
    image: statSync(image).size,
    functions: functionSizes(symbols),
  };
}

/** How `.text`, the image and each function differ between two kernels. */
export async function sizeChanges(
  base: Kernel,
  patched: Kernel,
  signal: AbortSignal,
): Promise<Pick<BuildChange, 'text' | 'image' | 'functions'>> {
  const [before, after] = await Promise.all([measure(base, signal), measure(patched, signal)]);
  const functions = [...new Set([...before.functions.keys(), ...after.functions.keys()])]
    .map((name) => ({ name, base: before.functions.get(name) ?? 0, patched: after.functions.get(name) ?? 0 }))
    .filter((it) => it.base !== it.patched)
    .sort((a, b) => Math.abs(b.patched - b.base) - Math.abs(a.patched - a.base) || (a.name < b.name ? -1 : 1));
  return {
    text: { base: before.text, patched: after.text },
    image: { name: basename(patched.image), base: before.image, patched: after.image },
    functions,
  };
}
