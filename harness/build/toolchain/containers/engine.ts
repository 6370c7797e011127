import { existsSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import type { ContainerRuntimeClient } from 'testcontainers';
import { EnvironmentError, errorCode, errorText } from '../../../base/errors.js';
import { findProgram, installLine, packaged } from '../../../host/tools.js';

/** The part of an engine's `/info` that matters here. */
interface EngineInfo {
  NCPU: number;
  MemTotal: number;
  SecurityOptions?: string[];
  CpuCfsQuota?: boolean;
  MemoryLimit?: boolean;
  CgroupDriver?: string;
}

/** A container's resource limits, with the field names of the engine's API. */
export interface Quota {
  Memory?: number;
  CpuPeriod?: number;
  CpuQuota?: number;
  CgroupParent?: string;
}

/** Docker or podman, on this host. */
export interface Engine {
  client: ContainerRuntimeClient;
  /** The `uid:gid` under which a container's files belong to the user. */
  user: string;
  groups: string[];
  quota: Quota;
}

/** What an engine may be needed for, each with the way to do without one. */
const alternatives = {
  toolchain: 'an installed compiler needs no engine: --toolchain gcc',
  userland: "apt's packages need no engine: --packages bash,python3",
};

type EngineUse = keyof typeof alternatives;

const answerMs = 60_000;

/** Lists the sockets to try. If DOCKER_HOST is set, there is no fallback. */
function sockets({ DOCKER_HOST, XDG_RUNTIME_DIR }: NodeJS.ProcessEnv): string[] {
  if (DOCKER_HOST?.startsWith('unix://')) return [DOCKER_HOST.slice('unix://'.length)];
  if (DOCKER_HOST) {
    throw new EnvironmentError(
      `DOCKER_HOST is ${DOCKER_HOST}, but kernrig's containers must be on this host; set it to the unix:// socket of an engine here`,
    );
  }
  const own = XDG_RUNTIME_DIR ? ['docker.sock', 'podman/podman.sock'].map((name) => join(XDG_RUNTIME_DIR, name)) : [];
  return ['/var/run/docker.sock', ...own, '/run/podman/podman.sock'].filter((socket) => existsSync(socket));
}

function askInfo(socketPath: string, signal: AbortSignal): Promise<EngineInfo> {
  return new Promise((resolve, reject) => {
    const request = get({ socketPath, path: '/info', signal, timeout: answerMs, agent: false }, (response) => {
      if (response.statusCode === 200) resolve(json(response) as Promise<EngineInfo>);
      else request.destroy(new Error(`it answers with status ${response.statusCode}`));
    });
    request.on('timeout', () => request.destroy(new Error('it does not answer'))).on('error', reject);
  });
}

const socketErrors: Record<string, string> = {
  ENOENT: 'there is no such socket',
  ECONNREFUSED: 'nothing listens there',
  EACCES: 'this user may not open it',
};

async function findEngine(use: EngineUse, signal: AbortSignal): Promise<{ socket: string; info: EngineInfo }> {
  const tried: string[] = [];
  for (const socket of sockets(process.env)) {
    try {
      return { socket, info: await askInfo(socket, signal) };
    } catch (error) {
      signal.throwIfAborted();
      tried.push(`${socket}: ${socketErrors[errorCode(error) ?? ''] ?? errorText(error)}`);
    }
  }
  const install = findProgram('podman') ? '' : `${installLine([packaged('podman')])} && `;
  const start = `systemctl ${process.getuid?.() === 0 ? '' : '--user '}start podman.socket`;
  throw new EnvironmentError(
    [
      `this ${use} is a container, and no container engine answers${tried.length > 0 ? ` (${tried.join('; ')})` : ''}`,
      `to fix it: start Docker, or run: ${install}${start}`,
      process.env.DOCKER_HOST
        ? 'then unset DOCKER_HOST, or set it to that socket'
        : 'DOCKER_HOST may name a socket elsewhere',
      alternatives[use],
    ].join('\n'),
  );
}

/** testcontainers reads its settings from the environment, and only when it first connects. */
async function connect(socket: string): Promise<ContainerRuntimeClient> {
  const { getContainerRuntimeClient } = await import('testcontainers');
  // Without the override it may start a container to find its own address, which nothing here needs.
  const settings = Object.entries({ DOCKER_HOST: `unix://${socket}`, TESTCONTAINERS_HOST_OVERRIDE: 'localhost' });
  const added = settings.filter(([name]) => !process.env[name]);
  Object.assign(process.env, Object.fromEntries(added));
  try {
    return await getContainerRuntimeClient();
  } finally {
    for (const [name] of added) delete process.env[name];
  }
}

/** Chooses the user and the limits for containers. `cgroups` is the text of /proc/self/cgroup. */
export function containerSettings(info: EngineInfo, jobs: number, cgroups: string): Omit<Engine, 'client'> {
  const rootless = info.SecurityOptions?.includes('name=rootless') ?? false;
  const period = 100_000;
  // Only cgroup v1 lets a group have both processes and children. There, nest containers under our own limit.
  const own = /^\d+:memory:(\/.+)$/m.exec(cgroups)?.[1];
  return {
    // A rootless engine maps root to the user, and other ids to subordinate ids.
    user: rootless ? '0:0' : `${process.getuid?.()}:${process.getgid?.()}`,
    groups: rootless ? [] : (process.getgroups?.() ?? []).map(String),
    quota: {
      // A rootless engine refuses a limit whose controller was not delegated to it.
      ...((!rootless || info.MemoryLimit) && { Memory: Math.min(Math.max(4, 2 * jobs) * 2 ** 30, info.MemTotal) }),
      ...((!rootless || info.CpuCfsQuota) && { CpuPeriod: period, CpuQuota: Math.min(jobs, info.NCPU) * period }),
      ...(!rootless && info.CgroupDriver === 'cgroupfs' && own && { CgroupParent: own }),
    },
  };
}

export async function openEngine(use: EngineUse, jobs: number, signal: AbortSignal): Promise<Engine> {
  const { socket, info } = await findEngine(use, signal);
  const client = await callEngine(`connect to ${socket}`, () => connect(socket));
  return { client, ...containerSettings(info, jobs, readFileSync('/proc/self/cgroup', 'utf8')) };
}

/** Turns any failure of an engine call into an EnvironmentError. */
export async function callEngine<T>(what: string, call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (error) {
    throw new EnvironmentError(`cannot ${what}: ${errorText(error).trim()}`);
  }
}
