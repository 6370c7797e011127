import { join } from 'node:path';
import { stringify } from 'yaml';
import { UsageError } from '../../base/errors.js';
import { moduleNameOf } from '../../build/kernel/kconfig/makefiles.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { Patch } from '../../build/patches/patches.js';
import type { TestResult } from '../../results/results.js';
import type { ResultsFolder } from '../../results/store/results-folder.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { selectTests } from '../../run/plan/select.js';
import type { Project } from '../../spec/project/project.js';
import { loadSuites } from '../setup/suites.js';
import { touchedFiles } from './warnings.js';

// The suites that `validate` writes for itself. They are saved among the results, so that `run` can repeat them.

/** The files of a series that Kbuild may compile into the kernel or a module. */
export function touchedSources(series: Patch[]): string[] {
  return [...touchedFiles(series).keys()].filter(
    (path) => /\.[cS]$/.test(path) && !/^(tools|scripts|Documentation)\//.test(path),
  );
}

/** The modules of a kernel that hold any of some source files. */
export async function modulesHolding(files: string[], kernel: Kernel): Promise<string[]> {
  const found: string[] = [];
  for (const name of new Set(files.map((file) => moduleNameOf(file, kernel.readSource)))) {
    const modules = await kernel.inTreeModules([name]).catch((error) => {
      if (error instanceof UsageError) return [];
      throw error;
    });
    if (modules.length > 0) found.push(name);
  }
  return found;
}

/** Why the test of a touched module is skipped instead of failed: the kernel lacks the module, or the guest its hardware. */
export function reasonToSkip({ failures = [] }: TestResult): string | undefined {
  const [only, another] = failures;
  const lacksHardware = only?.kind === 'load' && ['ENODEV', 'ENXIO'].includes(only.errno ?? '');
  return !another && (only?.kind === 'spec' || lacksHardware) ? only.text : undefined;
}

export class OwnSuites {
  constructor(
    private readonly folder: ResultsFolder,
    private readonly project: Project,
  ) {}

  /** The test for a series that comes with no suite. It also fails on a built-in KUnit case, which runs at boot. */
  boot(): SelectedTest[] {
    return this.#write('boot', { tests: [{ name: 'the kernel boots', steps: [{ run: 'true' }] }] });
  }

  /** Loading a module also runs its KUnit tests. The end of the test unloads it, and looks for what it left behind. */
  module(name: string, profile: string | undefined): SelectedTest[] {
    const tests = [{ name: 'loads and unloads', steps: [{ run: 'true' }] }];
    return this.#write(`module-${name}`, { name, profile, modprobe: [{ module: name, tested: true }], tests });
  }

  #write(stem: string, suite: object): SelectedTest[] {
    const { path, files } = this.folder;
    const file = join(path, files.write(`touched/${stem}.yaml`, stringify(suite)));
    return selectTests(loadSuites([file], this.project), path, {}).tests;
  }
}
