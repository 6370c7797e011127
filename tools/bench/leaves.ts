import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { prepareHostShell } from './guests.js';
import { type Measurement, timesAtMost } from './measurement.js';
import type { WorkFolder } from './work-folder.js';

/** Subsystems that drivers often need, and that the full base lacks. */
const leaves = { USB: 'CONFIG_USB=m', Video4Linux: 'CONFIG_VIDEO_DEV=m', ext4: 'CONFIG_EXT4_FS=m' };

/** The objects in an output folder that belong to the modules of earlier configs. */
function objectsOfOtherModules(out: string): string[] {
  const pathsIn = (file: string): string[] => readFileSync(join(out, file), 'utf8').match(/\S+/g) ?? [];
  const current = pathsIn('modules.order').map((path) => path.replace(/\.k?o$/, '.mod'));
  return readdirSync(out, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.mod') && !path.startsWith('source/') && !current.includes(path))
    .flatMap(pathsIn)
    .map((path) => join(out, path));
}

/**
 * Times some subsystems on top of the full `debug` base, in the usual cache's tree. The base is first built from
 * nothing, unless its time is given.
 */
export async function leafSubsystems(folder: WorkFolder): Promise<Measurement[]> {
  const { tree, debugFolders } = (await prepareHostShell(folder)).kernel;
  const out = debugFolders.at(-1) as string;
  // This patch changes nothing that is compiled, and no cached kernel has it.
  const patch = folder.write(
    'unique.patch',
    `--- /dev/null\n+++ b/Documentation/bench\n@@ -0,0 +1 @@\n+${randomUUID()}\n`,
  );
  const build = async (...options: string[]): Promise<{ seconds: number; files?: string }> => {
    const fragment = folder.write('leaf.config', ['CONFIG_NET=y', ...options, ''].join('\n'));
    const args = ['build', '--patch', patch, '--kconfig', fragment];
    const { seconds, stderr } = await folder.inProject('debug', args, /building the full debug kernel.*compiled/s);
    return { seconds, files: /([\d,]+ files?) compiled/.exec(stderr)?.[1] };
  };

  const given = folder.options.base;
  if (given === undefined) await tree?.withTree(async () => folder.remove(out));
  const { seconds } = await build();
  await tree?.withTree(async () => folder.remove(...objectsOfOtherModules(out)));
  const base = { against: `the full base${given ? ', as given' : ''}`, theirs: given ?? seconds };
  const rows: Measurement[] = [];
  for (const [name, option] of Object.entries(leaves)) {
    const { seconds: ours, files } = await build(option);
    rows.push(timesAtMost(0.2, { work: `${name} (${files}), added to the full debug kernel`, ours, ...base }));
  }
  return rows;
}
