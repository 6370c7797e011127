/** A thread on the machine under test. A kernel thread's has no `switches` and no `stack`. */
export interface GuestTask {
  pid: number;
  tid: number;
  name: string;
  /** As in ps: R, S, D, I, Z... */
  state: string;
  kernelThread: boolean;
  /** Whether it is a thread of the agent itself. */
  agent: boolean;
  /** The lane that it is, or whose command it is a part of. */
  lane?: number;
  /** Whether that lane is in the middle of a request. */
  serving: boolean;
  /** Times that it has left a CPU; it stands still while the task sleeps. */
  switches: number;
  /** The text of /proc/PID/stack, which leaves out the scheduler's and the locks' own functions. */
  stack: string;
}

const kernelThreadFlag = 0x200000;

/** Reads the agent's answer to `tasks`. A task that ended while it was being listed is left out. */
export function parseTasks(records: Buffer): GuestTask[] {
  return [...records.toString().matchAll(/([^\0]*)\0([^\0]*)\0([^\0]*)\0([^\0]*)\0/g)].flatMap(
    (record): GuestTask[] => {
      const [, head = '', stat = '', status = '', stack = ''] = record;
      const [lane = -1, serving, pid = 0, agent] = head.split(' ').map(Number);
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
          lane: lane < 0 ? undefined : lane,
          serving: serving !== 0,
          switches: [...status.matchAll(/ctxt_switches:\s*(\d+)/g)].reduce((sum, [, count]) => sum + Number(count), 0),
          stack,
        },
      ];
    },
  );
}
