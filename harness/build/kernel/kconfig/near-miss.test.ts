import t from 'tap';
import { nearMiss } from './near-miss.js';

const names =
  'PREEMPT KASAN DEBUG_FS DEBUG_KMEMLEAK MODULES EXT4_FS KPROBE_EVENTS SLUB SLAB_MERGE_DEFAULT HZ_100'.split(' ');

t.test('a misspelt option is told from one of another release', async (t) => {
  for (const [typed, meant] of Object.entries({
    PREMPT: 'PREEMPT',
    PREEMPTT: 'PREEMPT',
    KASNA: 'KASAN',
    KASAM: 'KASAN',
    KASN: 'KASAN',
    DEBUGFS: 'DEBUG_FS',
    DEBUG_KMEMLEK: 'DEBUG_KMEMLEAK',
    MODULE: 'MODULES',
    CONFIG_KASAN: 'KASAN',
    Kasan: 'KASAN',
  }))
    t.equal(nearMiss(typed, { names, complete: true }), meant, typed);
  for (const other of ['KASAN', 'PREEMPT_LAZY', 'EXT3_FS', 'EPROBE_EVENTS', 'SLAB', 'SLOB', 'HZ_1000', 'DEBUG_VFS'])
    t.equal(nearMiss(other, { names, complete: true }), undefined, other);
  t.equal(nearMiss('KMSAN', { names, complete: false }), undefined, 'a config alone does not list every option');
});
