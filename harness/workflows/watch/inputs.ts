import { dirname, isAbsolute, join, resolve } from 'node:path';
import { type Action, expectedFilesOf, oraclesOf } from '../../run/engine/action.js';
import { parseKernelSource } from '../../spec/project/kernel-source.js';
import { type Project, projectFileName } from '../../spec/project/project.js';
import type { Suite } from '../../spec/suite/suite.js';
import { imagesOf } from '../../spec/suite/vm.js';
import type { Watched } from './file-watcher.js';

/** A source file may include or import other files in its folder. */
const withNeighbours = (file: string, only: RegExp): Watched[] => [{ path: file }, { path: dirname(file), only }];

/** The user's files that a suite's tests depend on. */
export function inputsOfSuite({
  file,
  modules,
  programs,
  files,
  tools = [],
  vm,
  workdir,
  tests,
}: Suite<Action>): Watched[] {
  const included = programs.flatMap(({ cflags }) => [...cflags.join('\0').matchAll(/(?:^|\0)-I\0?([^\0]+)/g)]);
  const paths = [
    file,
    ...modules.map(({ path }) => path),
    ...Object.values(files),
    ...(workdir === undefined ? [] : [workdir]),
    ...expectedFilesOf(tests.flatMap(({ steps }) => steps)),
    ...tools.map(({ path }) => path).filter(isAbsolute),
    ...imagesOf(vm),
  ];
  return [
    ...paths.map((path) => ({ path })),
    ...programs.flatMap(({ sources }) => sources).flatMap((source) => withNeighbours(source, /\.h$/)),
    ...included.map(([, folder = '']) => ({ path: resolve(dirname(file), folder), only: /\.h$/ })),
    ...oraclesOf(tests.flatMap(({ steps }) => steps)).flatMap((oracle) => withNeighbours(oracle, /\.[cm]?js$/)),
  ];
}

/** The user's files that the kernels depend on. */
export function inputsOfKernels(
  project: Project,
  options: { kernel?: string[]; patch?: string[]; kconfig?: string },
): Watched[] {
  const sources = options.kernel?.map((text) => parseKernelSource(text, process.cwd())) ?? [project.kernel];
  const paths = [
    project.file ?? join(project.folder, projectFileName),
    join(project.folder, 'kernel-configs'),
    ...project.patches,
    ...[options.patch ?? [], options.kconfig ?? []].flat().map((file) => resolve(file)),
    ...sources.flatMap((source) => (source?.type === 'path' ? source.path : [])),
  ];
  return paths.map((path) => ({ path }));
}
