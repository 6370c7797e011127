/** A thread on the machine under test. `switches` and `stack` are not collected for a kernel thread. */
export interface GuestTask {
  pid: number;
  tid: number;
  name: string;
  /** As in ps: R, S, D, I, Z... */
  state: string;
  kernelThread: boolean;
  /** Whether it is a thread of the agent itself. */
  agent: boolean;
  /** The worker that is this task, or that started its command. */
  worker?: number;
  /** Whether that worker is in the middle of a request. */
  serving: boolean;
  /** The number of context switches, which stays constant while the task sleeps. */
  switches: number;
  /** The text of /proc/PID/stack, which omits the scheduler's and the locks' own functions. */
  stack: string;
}

const kernelThreadFlag = 0x200000;

/** Parses the reply to a `tasks` request. A task that exited during the listing is left out. */
export function parseTasks(records: Buffer): GuestTask[] {
  return [...records.toString().matchAll(/([^\0]*)\0([^\0]*)\0([^\0]*)\0([^\0]*)\0/g)].flatMap(
    (record): GuestTask[] => {
      const [, head = '', stat = '', status = '', stack = ''] = record;
      const [worker = -1, serving, pid = 0, agent] = head.split(' ').map(Number);
      const [, tid, name = '', rest] = /^(\d+) \((.*)\) (.*)$/s.exec(stat) ?? [];
      if (rest === undefined) return [];
      // proc(5) numbers the fields from 1, and the state is the third.
      const fields = rest.split(' ');
      const field = (number: number): number => Number(fields[number - 3]);
      return [
        {
          pid,
          tid: Number(tid),
          name,
          state: fields[0] ?? '?',
          kernelThread: (field(9) & kernelThreadFlag) !== 0,
          agent: agent === 1,
          worker: worker < 0 ? undefined : worker,
          serving: serving !== 0,
          switches: [...status.matchAll(/ctxt_switches:\s*(\d+)/g)].reduce((sum, [, count]) => sum + Number(count), 0),
          stack,
        },
      ];
    },
  );
}
