import t from 'tap';
import { formatSchedule, parseSchedule, ScheduleSearch } from './schedules.js';

const names = ['a', 'b'];
const access = (site, address, write, more = {}) => ({
  ...{ site: `${site}+0x1`, nth: 1, role: 'plain', locks: [], ranges: [{ address, size: 8, write }] },
  ...more,
});

/** Searches two threads whose accesses are the same in every schedule. Returns the schedules that ran. */
function explore(...threads) {
  const search = new ScheduleSearch();
  const ran = [];
  for (let [schedule] = search.next(1); schedule; [schedule] = search.next(1)) {
    const left = threads.map((accesses, actor) => accesses.map((it) => ({ ...it, actor })));
    const trace = { accesses: [], switches: [], partial: false };
    let actor = schedule.first;
    for (const { site } of schedule.switches) {
      const at = left[actor].findIndex((it) => it.site === site);
      trace.accesses.push(...left[actor].splice(0, at));
      trace.switches.push({ index: trace.accesses.length, actor, site, planned: true });
      actor = 1 - actor;
    }
    trace.accesses.push(...left[actor], ...left[1 - actor]);
    search.learn(schedule, trace);
    ran.push(formatSchedule(schedule, names).replaceAll('+0x1:1', ''));
  }
  return ran;
}

t.test('threads that share nothing, or only read it, get no switch', async (t) => {
  t.same(explore([access('x', 0, true)], [access('y', 8, true)]), ['a@end', 'b@end']);
  t.same(explore([access('x', 0, false)], [access('y', 4, false)]), ['a@end', 'b@end']);
});

t.test('every schedule with one switch runs before those with two', async (t) => {
  const counter = [access('own', 99, false), access('load', 0, false), access('store', 0, true)];
  t.same(explore(counter, counter), [
    ...['a@end', 'b@end', 'a@load', 'a@store', 'b@load', 'b@store'],
    ...['a@load,b@store', 'a@store,b@store', 'b@load,a@store', 'b@store,a@store'],
  ]);
});

t.test('under a common lock, only the taking of the lock is a switch point', async (t) => {
  const locked = [
    access('lock', 64, true, { role: 'lock' }),
    access('store', 0, true, { locks: [64] }),
    access('unlock', 64, true, { role: 'unlock', locks: [64] }),
  ];
  t.same(explore(locked, locked), ['a@end', 'b@end', 'a@lock', 'b@lock']);
  t.ok(explore(locked, [access('peek', 0, false)]).includes('a@store'), 'unless the other thread takes none');
});

t.test('a call that follows a write is a switch point, since it may keep the other thread out', async (t) => {
  const remove = [access('free', 0, true, { role: 'free' }), access('deregister', 640, true, { role: 'other' })];
  t.ok(explore(remove, [access('use', 0, false)]).includes('a@deregister'));
});

t.test('a schedule is read back from its name, and nothing else is', async (t) => {
  const schedule = {
    first: 1,
    switches: [
      { site: 'put.isra.0~2+0x4c', nth: 12 },
      { site: 'get+0x1', nth: 1 },
    ],
  };
  t.same(parseSchedule(formatSchedule(schedule, names), names), schedule);
  t.same(parseSchedule('a@end', names), { first: 0, switches: [] });
  for (const text of ['', 'a,b', 'c@end', 'a@put+0x4c', 'a@put+0x4c:0', 'a@put+0x1:1,a@put+0x2:1'])
    t.equal(parseSchedule(text, names), undefined, text);
});
