import { posix } from 'node:path';
import { Agent } from '../../agent/agent.js';
import type { Reply, Request } from '../../agent/connection.js';
import { errnos } from '../../agent/errno.js';

/** These paths in the test's root are shared with the runner itself. */
const sharedWithMachine = /^\/(proc|sys|dev(?!\/shm\/))(\/|$)/;

/** The agent on a machine that outlives the test. */
export class RunnerAgent extends Agent {
  /**
   * Ignores the agent's replies from now on, so that a test ends at an oops as it would in a guest. A guest's kernel
   * stops there, but a runner's keeps running so that the report can reach the host.
   */
  ignoreReplies(): void {
    this.#trusted = false;
    this.removeAllListeners('died');
  }

  #trusted = true;

  override async call(worker: number, request: Request): Promise<Reply> {
    const reply = await super.call(worker, request);
    return this.#trusted ? reply : new Promise(() => {});
  }

  override async putFile(path: string, content: Buffer, mode: number, ifMissing?: boolean): Promise<number> {
    return sharedWithMachine.test(posix.normalize(path))
      ? (errnos.EROFS as number)
      : super.putFile(path, content, mode, ifMissing);
  }
}
