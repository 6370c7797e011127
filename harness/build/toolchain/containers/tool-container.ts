import type { Duplex } from 'node:stream';
import { finished } from 'node:stream/promises';
import { GenericContainer } from 'testcontainers';
import { EnvironmentError } from '../../../base/errors.js';
import type { Exit } from '../../../host/subprocess.js';
import { fixedEnvironment, type RunningTool, type ToolOptions } from '../tool-runner.js';
import { callEngine, type Engine } from './engine.js';
import type { Image } from './image.js';
import { mountsFor } from './mounts.js';
import { closingFormat, ToolOutput } from './tool-output.js';

// PID 1 only reads stdin, which closes when kernrig ends, even by SIGKILL, and the container then stops. This replaces
// testcontainers' reaper, which needs a network and an image from a registry.
const tether = `("$@" </dev/null; s=$?; printf '${closingFormat}' $s; printf '${closingFormat}' $s >&2) & read -r _`;

/** A container for one run of one tool. */
class ToolContainer extends GenericContainer {
  readonly stdout = new ToolOutput();
  readonly stderr = new ToolOutput();
  #id?: string;
  #connection?: Duplex;

  constructor(
    private readonly engine: Engine,
    image: Image,
  ) {
    super(image.id);
    // Ignore the image's health check, and any configured prefix for Docker Hub names.
    Object.assign(this.createOpts, {
      Image: image.id,
      OpenStdin: true,
      StdinOnce: true,
      Healthcheck: { Test: ['NONE'] },
    });
    Object.assign(this.hostConfig, engine.quota, {
      AutoRemove: true,
      GroupAdd: engine.groups,
      LogConfig: { Type: 'none' },
    });
  }

  /** Attaches before the start, and through dockerode, as testcontainers would buffer the output or mix its streams. */
  protected override async containerCreated(id: string): Promise<void> {
    this.#id = id;
    const container = this.engine.client.container.getById(id);
    const streams = { stream: true, hijack: true, stdin: true, stdout: true, stderr: true };
    this.#connection = (await container.attach(streams)) as Duplex;
    container.modem.demuxStream(this.#connection, this.stdout, this.stderr);
    this.#connection
      .on('error', () => {})
      .once('close', () => {
        for (const stream of [this.stdout, this.stderr]) stream.end();
      });
  }

  /** Resolves once the container has stopped. */
  async remove(): Promise<void> {
    this.#connection?.destroy();
    if (!this.#id) return;
    // This fails harmlessly if the container is already being removed.
    await this.engine.client.container
      .getById(this.#id)
      .remove({ force: true, v: true })
      .catch(() => {});
  }
}

async function exitOf(container: ToolContainer, program: string, signal: AbortSignal): Promise<Exit> {
  const { stdout, stderr } = container;
  let removal: Promise<void> | undefined;
  const remove = (): Promise<void> => (removal ??= container.remove());
  signal.addEventListener('abort', remove);
  if (signal.aborted) void remove();
  const [exitCode, confirmed] = await Promise.all([stdout.status, stderr.status]);
  signal.removeEventListener('abort', remove);
  await Promise.all([remove(), finished(stdout), finished(stderr)]);
  signal.throwIfAborted();
  if (exitCode === undefined || confirmed === undefined)
    throw new EnvironmentError(`the container of ${program} was stopped, or its engine was, before it had finished`);
  return exitCode === 128 + 9 ? { signal: 'SIGKILL' } : { exitCode };
}

/** Starts a tool in a container of its own, as the user, with no network, and with only the paths that it needs. */
export async function startInContainer(
  engine: Engine,
  image: Image,
  command: [string, ...string[]],
  options: ToolOptions,
): Promise<RunningTool> {
  const { cwd = '/', signal } = options;
  signal.throwIfAborted();
  const container = new ToolContainer(engine, image)
    .withEntrypoint(['/bin/sh', '-c', tether, 'sh'])
    .withCommand(command)
    .withWorkingDir(cwd)
    .withEnvironment({ ...fixedEnvironment, HOME: '/tmp' })
    .withUser(engine.user)
    .withBindMounts(mountsFor(options))
    .withNetworkMode('none')
    // SELinux would deny access to the user's folders unless they were relabelled.
    .withSecurityOpt('no-new-privileges', 'label=disable')
    .withLabels({ 'kernrig.tool': command[0] })
    .withAutoCleanup(false);
  try {
    await callEngine('start a container', () => container.start());
  } catch (error) {
    await container.remove();
    throw error;
  }
  return { stdout: container.stdout, stderr: container.stderr, exited: exitOf(container, command[0], signal) };
}
