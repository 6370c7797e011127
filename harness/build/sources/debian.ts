import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError } from '../../base/errors.js';
import { scratchFolder } from '../../host/scratch.js';
import { capture } from '../../host/subprocess.js';
import { rememberJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { type AptPackage, newest, openApt } from './apt.js';
import { CachedAptQuery } from './apt-query.js';
import type { SourceCode } from './source-code.js';
import { unpack } from './tarball.js';

const seriesOf = ({ name }: AptPackage): string | undefined => /^linux-source-(\d+\.\d+)(?:\.\d+)?$/.exec(name)?.[1];

export function newestPackage(packages: AptPackage[], series?: string): AptPackage | undefined {
  return newest(
    packages.filter((it) => seriesOf(it) !== undefined && (series === undefined || seriesOf(it) === series)),
  );
}

const sourceQuery = ({ cache }: BuildContext): CachedAptQuery<AptPackage[]> => new CachedAptQuery(cache.note('debian'));

async function available(context: BuildContext): Promise<AptPackage[]> {
  const known = sourceQuery(context).read();
  if (known) return known;
  using apt = await openApt(context);
  const packages = await apt.show(...(await apt.names('linux-source-')));
  if (packages.length === 0) throw new EnvironmentError(`apt offers no linux-source package\n${apt.complaints}`.trim());
  if (apt.complete) sourceQuery(context).write(packages);
  else context.progress.note('apt could not read every suite, so there may be a newer kernel than it knows of');
  return packages;
}

async function fetchTarball(wanted: AptPackage, folder: string, context: BuildContext): Promise<{ file: string }> {
  await using scratch = await scratchFolder(folder);
  using apt = await openApt(context);
  await sourceQuery(context).dropOnFailure(apt.download([wanted], scratch.path));
  const options = { cwd: scratch.path, signal: context.signal };
  await capture('dpkg-deb', ['--extract', ...readdirSync(scratch.path), 'files'], options);
  const tarball = readdirSync(scratch.path, { recursive: true, withFileTypes: true }).find(
    (entry) => entry.isFile() && /^linux-source-.*\.tar\.\w+$/.test(entry.name),
  );
  if (!tarball) throw new EnvironmentError(`${wanted.name} holds no source tarball`);
  renameSync(join(tarball.parentPath, tarball.name), join(folder, tarball.name));
  return { file: tarball.name };
}

async function choose(series: string | undefined, context: BuildContext): Promise<AptPackage> {
  const packages = await available(context);
  // Each comparison starts dpkg, which would slow down every run.
  return rememberJson(context.cache.note('newest', packages, series), async () => {
    const wanted = newestPackage(packages, series);
    if (wanted) return wanted;
    const offered = [...new Set(packages.map(seriesOf))].filter(Boolean).join(', ');
    throw new EnvironmentError(`apt offers no linux-source-${series}; it has ${offered}`);
  });
}

const describe = (wanted: AptPackage): string => `debian:${seriesOf(wanted)} (${wanted.version})`;

async function tarballOf(wanted: AptPackage, context: BuildContext): Promise<string> {
  const recipe = { kind: 'source', label: describe(wanted), inputs: [wanted.sha256] };
  const { folder, facts } = await context.cache.artifact(recipe, (draft) => fetchTarball(wanted, draft, context));
  return join(folder, facts.file);
}

/** Downloads the tarball of a series, by default the newest. */
export async function debianTarball(context: BuildContext, series?: string): Promise<string> {
  return tarballOf(await choose(series, context), context);
}

/** The newest `linux-source` package that apt can get; nothing is downloaded until it is built. */
export async function debianSource(series: string | undefined, context: BuildContext): Promise<SourceCode> {
  const wanted = await choose(series, context);
  return {
    family: wanted.name,
    id: wanted.sha256,
    description: describe(wanted),
    incremental: false,
    checkOut: async (folder, records) => unpack(await tarballOf(wanted, context), folder, records, context),
  };
}
