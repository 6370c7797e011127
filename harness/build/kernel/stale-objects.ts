import { existsSync, lstatSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';

// Make trusts some stale objects. Kbuild writes a record, `.NAME.cmd`, after each target, and rebuilds any target that
// has none.

export function* kbuildTargets(folder: string): Generator<{ product: string; record: string }> {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) yield* kbuildTargets(join(folder, entry.name));
    const name = /^\.(.+)\.cmd$/.exec(entry.name)?.[1];
    if (name) yield { product: join(folder, name), record: join(folder, entry.name) };
  }
}

const timeOf = (path: string): number => lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** After a killed make, deletes the records that are older than their targets or may be half written. */
export function invalidateUnfinished(output: string): void {
  const all = [...kbuildTargets(output)].map(({ product, record }) => ({
    record,
    made: timeOf(product),
    recorded: timeOf(record),
  }));
  const newest = all.reduce((latest, { recorded }) => Math.max(latest, recorded), 0);
  for (const { record, made, recorded } of all) if (made > recorded || recorded > newest - 2000) rmSync(record);
}

/** Removes objects whose source is gone. Make has no rule for them, and would link them as they are. */
export function removeOrphans(src: string, output: string): void {
  for (const { product, record } of kbuildTargets(output)) {
    if (!product.endsWith('.o') || existsSync(join(src, relative(output, product).replace(/o$/, 'c')))) continue;
    const source = /^source_\S+ := (.+)$/m.exec(readFileSync(record, 'utf8'))?.[1];
    // The host tools are built from their own folders, so only a path into the source is known for sure.
    const path = source && resolve(output, source);
    if (path?.startsWith(`${src}/`) && !existsSync(path))
      for (const file of [product, record]) rmSync(file, { force: true });
  }
}
