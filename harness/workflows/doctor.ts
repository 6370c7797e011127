import { accessSync, constants, statfsSync } from 'node:fs';
import { architectureNamed } from '../base/architecture.js';
import { errorText, exitCodes } from '../base/errors.js';
import { cacheFolder } from '../build/cache/location.js';
import { needsFor, openssl, unmetNeeds } from '../host/checks.js';
import { installPackages } from '../host/install.js';
import { bubblewrap, sandboxObstacle, setUpSandbox } from '../host/sandbox/set-up.js';
import { installLine } from '../host/tools.js';
import { readProject } from '../spec/project/project.js';
import { type Check, checkRunner } from '../target/metal/checks.js';
import { describeKvm } from '../target/qemu/kvm-verdict.js';
import { readOption } from './setup/options.js';
import { runnerNamed } from './setup/targets.js';
import { openWorkspace } from './setup/workspace.js';

interface DoctorOptions {
  install?: boolean;
  arch?: string;
  config?: string;
  target?: string;
}

/** The size of a source tree and one profile's build output. */
const gibibytesPerKernel = 3;

const format = ({ ok, text }: Check): string => `${ok === undefined ? '-' : ok ? '✓' : '✗'} ${text}`;

function checkCache(): Check {
  try {
    const { folder } = cacheFolder();
    accessSync(folder, constants.W_OK);
    const { bavail, bsize } = statfsSync(folder);
    const free = (bavail * bsize) / 2 ** 30;
    const fix =
      free < gibibytesPerKernel
        ? `; a kernel takes about ${gibibytesPerKernel}: run "kernrig cache prune", or set KERNRIG_CACHE`
        : '';
    return { ok: !fix, text: `the cache ${folder}, with ${free.toFixed(1)} GiB free${fix}` };
  } catch (error) {
    return { ok: false, text: `the cache: ${errorText(error)}` };
  }
}

/** A host without the sandbox can still test the user's own code, so this check never fails. */
async function checkSandbox(): Promise<Check> {
  const obstacle = await sandboxObstacle();
  if (!obstacle) return { ok: true, text: 'builds run in a sandbox' };
  const text = `no sandbox (${obstacle.reason}), so builds have all your rights and a mailed series is refused; to fix it: ${obstacle.fix}`;
  return { ok: undefined, text };
}

/** With `--install`, this prints nothing if the host has everything afterwards. */
async function checkThisHost(
  options: DoctorOptions,
  print: (line: string) => void,
  signal: AbortSignal,
): Promise<number> {
  const arch = readOption('--arch', () => architectureNamed(options.arch));
  const everything = [...Object.values(needsFor(arch)).flat(), ...openssl];
  let gaps = await unmetNeeds(everything);
  if (options.install) {
    if (gaps.length > 0) {
      await installPackages([...gaps, ...(await unmetNeeds([bubblewrap]))], signal);
      gaps = await unmetNeeds(everything);
    }
    await setUpSandbox(signal);
    if (gaps.length === 0) {
      const sandbox = await checkSandbox();
      if (!sandbox.ok) print(format(sandbox));
      return exitCodes.pass;
    }
  }
  const checks = [
    {
      ok: process.platform === 'linux' && process.arch === 'x64',
      text: `a Linux host on x86-64 (this is ${process.platform} on ${process.arch})`,
    },
    ...everything.map((need) => ({
      ok: !gaps.includes(need),
      text: gaps.includes(need) ? `${need.name}: ${installLine([need.packages])}` : need.name,
    })),
    checkCache(),
  ];
  const lines = [
    ...checks.map(format),
    format(await checkSandbox()),
    format(describeKvm(signal)),
    ...(gaps.length > 1 ? ['', `to install all that is missing: ${installLine(gaps.map((gap) => gap.packages))}`] : []),
  ];
  print(lines.join('\n'));
  return checks.every(({ ok }) => ok) ? exitCodes.pass : exitCodes.environment;
}

/** Checks this host and, with `--target`, a runner. Prints a line for each check, and returns the exit code. */
export async function doctorCommand(
  options: DoctorOptions,
  print: (line: string) => void,
  signal: AbortSignal,
): Promise<number> {
  const runner = options.target === undefined ? undefined : runnerNamed(options.target, readProject(options.config));
  let exitCode = await checkThisHost(options, print, signal);
  if (!runner) return exitCode;
  await using context = openWorkspace({}, signal);
  for await (const check of checkRunner(runner, context)) {
    print(format(check));
    if (check.ok === false) exitCode = exitCodes.environment;
  }
  return exitCode;
}
