import { posix } from 'node:path';
import { Agent } from '../../agent/agent.js';
import type { Reply, Request } from '../../agent/connection.js';
import { errnos } from '../../agent/errno.js';

/** These are the machine's own, in a root that is otherwise the test's. */
const sharedWithMachine = /^\/(proc|sys|dev(?!\/shm\/))(\/|$)/;

/** The agent on a machine that outlives the test. */
export class RunnerAgent extends Agent {
  /**
   * A guest's kernel stops at an oops. A runner's goes on, so that the report gets out; from then on
   * only its log is believed, and a test ends as it would in a guest.
   */
  stopBelieving(): void {
    this.#believed = false;
    this.removeAllListeners('died');
  }

  #believed = true;

  override async call(lane: number, request: Request): Promise<Reply> {
    const reply = await super.call(lane, request);
    return this.#believed ? reply : new Promise(() => {});
  }

  override async putFile(path: string, content: Buffer, mode: number): Promise<number> {
    return sharedWithMachine.test(posix.normalize(path))
      ? (errnos.EROFS as number)
      : super.putFile(path, content, mode);
  }
}
