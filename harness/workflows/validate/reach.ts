import { isDeepStrictEqual } from 'node:util';
import { allArchitectures } from '../../base/architecture.js';
import { isCode } from '../../build/kernel/compiler-warnings.js';
import { optionsEnabling } from '../../build/kernel/kconfig/makefiles.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { parseDiff } from '../../build/patches/diff.js';
import type { Patch } from '../../build/patches/patches.js';
import type { BuildChange } from '../../results/validation.js';
import { conditionsHiding } from './conditionals.js';
import { touchedFiles } from './warnings.js';

const selftests = 'tools/testing/selftests/';

/** Whether a file is documentation, which no kernel can test. */
const isProse = (path: string): boolean =>
  /^(Documentation|LICENSES)\/|^(MAINTAINERS|CREDITS|COPYING)$|(^|\/)(README|TODO|\.mailmap|\.gitignore)$|\.(rst|md)$/.test(
    path,
  );

/** Says what it would take to build a file that this kernel's build did not read. */
function remedyFor(path: string, { config, toolchain, readSource }: Kernel): string {
  const folder = /^arch\/[^/]+(?=\/)/.exec(path)?.[0];
  if (folder && folder !== toolchain.arch.folder) {
    const arch = allArchitectures.find((it) => it.folder === folder);
    return arch ? `needs --arch ${arch.name}` : 'is for an architecture that kernrig does not run';
  }
  if (path.startsWith(selftests)) {
    const [, name] = /^([^/]+)\//.exec(path.slice(selftests.length)) ?? [];
    return `needs a suite that runs the selftests${name ? ` in ${name}` : ''}`;
  }
  if (/^(tools|scripts)\//.test(path)) return "is not used by this kernel's build";
  const unset = optionsEnabling(path, readSource).filter((name) => !config.has(name));
  if (unset.length > 0) return `needs ${unset.map((name) => `CONFIG_${name}=y`).join(' and ')}`;
  if (!isCode(path)) return 'changes nothing in this kernel';
  return path.endsWith('.h') ? 'is included by no file of this kernel' : 'is built by no Makefile of this kernel';
}

/** A compiled file is still untested if a false `#if` surrounds every changed line. */
function hiddenChange(path: string, original: string, base: Kernel, patched: Kernel): string | undefined {
  const [before, after] = [base.readSource(original), patched.readSource(path)];
  if (before === undefined || after === undefined) return undefined;
  const conditions = conditionsHiding({ text: before, config: base.config }, { text: after, config: patched.config });
  return conditions.length > 0
    ? `is changed only under ${conditions.map((it) => `#if ${it}`).join(' and ')}`
    : undefined;
}

/** Finds the files of a series that a pair of kernels leaves untested. The suites build `selftestFolders`. */
export async function reachOf(
  { base, patched }: Record<'base' | 'patched', Kernel>,
  series: Patch[],
  selftestFolders: string[],
): Promise<Required<Pick<BuildChange, 'uncompiled' | 'remedies' | 'reached'>>> {
  const touched = touchedFiles(series);
  const { uncompiled = [] } = (await patched.diagnostics?.([...touched.keys()].sort())) ?? {};
  const named = series.flatMap(({ content }) => parseDiff(content).map(({ from, to }) => to ?? from ?? ''));
  const files = [...new Set(named)].filter((path) => !isProse(path));
  const code = files.filter((path) => touched.has(path) && (isCode(path) || path.startsWith(selftests)));

  const remedyForCode = (path: string): string | undefined => {
    if (path.startsWith(selftests)) {
      // The harness's headers and lib.mk are shared by all folders.
      const shared = /^(kselftest\/|[^/]+$)/.test(path.slice(selftests.length));
      const built = selftestFolders.some((folder) => shared || path.startsWith(`${selftests}${folder}/`));
      return built ? undefined : remedyFor(path, patched);
    }
    if (uncompiled.includes(path)) return remedyFor(path, patched);
    return hiddenChange(path, touched.get(path) ?? path, base, patched);
  };
  // The build does not record reading Makefiles, Kconfigs or tables, so a series of only those must change the kernel.
  // With a Kconfig the config must differ, because the image embeds the config's text, which lists even unset options.
  const differs =
    !isDeepStrictEqual(base.config, patched.config) ||
    (base.id !== patched.id && !files.some((path) => /(^|\/)Kconfig/.test(path)));
  const remedies =
    code.length > 0
      ? code.map((path) => [path, remedyForCode(path)] as const).filter(([, remedy]) => remedy)
      : files.filter(() => !differs).map((path) => [path, remedyFor(path, patched)] as const);
  return {
    uncompiled: remedies.map(([path]) => path),
    remedies: Object.fromEntries(remedies) as Record<string, string>,
    reached: files.length === 0 || remedies.length < (code.length || files.length),
  };
}
