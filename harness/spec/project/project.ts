import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { readText } from '../../base/text-file.js';
import type { SuiteKind } from '../suite/suite.js';
import { child, parseYaml } from '../yaml/document.js';
import { Problems } from '../yaml/problems.js';
import { oneOrMore, readLater, scalar, validateNode } from '../yaml/schema.js';
import { formatVersion, hostPath, line, resolveFrom } from '../yaml/values.js';
import { type KernelSource, parseKernelSource } from './kernel-source.js';
import { type Matrix, matrixSchema } from './matrix.js';
import { Profiles, profileName } from './profile.js';
import { type RunnerSpec, readRunners } from './runners.js';
import { type ToolchainSpec, toolchainsSchema } from './toolchains.js';

export const projectFileName = 'kernrig.yaml';

/** URLs that replace those of the well-known trees. */
export type Mirrors = Partial<Record<'next' | 'mainline' | 'stable', string>>;

/** The settings in `kernrig.yaml`, or the defaults if there is no such file. */
export interface Project {
  file?: string;
  folder: string;
  kernel?: KernelSource;
  patches: string[];
  /** The profile for a suite that names none, by kind of suite. It applies to kernels that are built for QEMU. */
  defaultProfiles: Record<SuiteKind, string>;
  mirrors: Mirrors;
  toolchains?: Record<string, ToolchainSpec>;
  runners?: RunnerSpec[];
  matrix?: Matrix;
  profiles: Profiles;
}

export function projectSchema(folder: string) {
  const mirror = line.transform((url) => (/^[.~]/.test(url) ? resolveFrom(folder, url) : url)).optional();
  const profiles = new Profiles(folder).names;
  return z.strictObject({
    version: formatVersion.optional(),
    kernel: scalar((text) => parseKernelSource(text, folder)).optional(),
    profile: profileName(profiles).optional(),
    patches: oneOrMore(hostPath(folder, 'file')).optional(),
    mirrors: z.strictObject({ next: mirror, mainline: mirror, stable: mirror }).optional(),
    toolchains: toolchainsSchema(folder).optional(),
    runners: readLater,
    matrix: matrixSchema(folder, profiles).optional(),
  });
}

function findUpwards(folder: string): string | undefined {
  const file = join(folder, projectFileName);
  if (existsSync(file)) return file;
  return dirname(folder) === folder ? undefined : findUpwards(dirname(folder));
}

/** Reads the named project file, or the nearest one from the working folder upwards. */
export function readProject(named?: string): Project {
  const file = named === undefined ? findUpwards(process.cwd()) : resolve(named);
  const folder = file ? dirname(file) : process.cwd();
  const problems = new Problems();
  const root = file ? parseYaml(readText(file), file, problems) : undefined;
  const read =
    root && root.kind !== 'empty' ? validateNode(projectSchema(folder), root, projectFileName, problems) : undefined;
  const runners = readRunners(child(root, 'runners'), folder, problems);
  problems.check();
  const { kernel, profile = 'debug', patches = [], mirrors = {}, toolchains, matrix } = read ?? {};
  // The overhead of the debug kernel's detectors would swamp a measurement.
  const defaultProfiles = { functional: profile, timing: 'preempt' };
  const profiles = new Profiles(folder);
  return { file, folder, kernel, patches, defaultProfiles, mirrors, toolchains, runners, matrix, profiles };
}
