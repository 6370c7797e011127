// A plan is the arguments of the client. The oracles work out from it what the client must have
// printed, so output that is cut short or answers other questions does not pass.
import { firstPast } from './fibonacci.js';

function range(from, to) {
  return Array.from({ length: to - from + 1 }, (_, i) => from + i);
}

function random(seed, count, max) {
  let state = BigInt(seed);
  return range(1, count).map(() => {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    return Number(state >> 32n) % (max + 1);
  });
}

/** The numbers of a list, as guest/fibdrv/numbers.c visits them. */
export function numbers(list) {
  const figures = list.match(/\d+/g).map(Number);
  if (list.startsWith('random:')) return random(...figures);
  const each = range(figures[0], figures.at(-1));
  if (list.startsWith('limbs:')) return each.map(firstPast).flatMap((k) => [k - 1, k]);
  if (list.startsWith('halves:')) return each.map(firstPast).flatMap((k) => range(2 * k - 6, 2 * k + 1));
  return each;
}

/** The arguments of a plan, each with the settings that hold for it and a text that names them. */
export function planned(plan) {
  const settings = {};
  const found = [];
  for (const word of plan.trim().split(/\s+/)) {
    const [name, value] = word.split('=');
    if (value !== undefined) {
      settings[name] = value;
      continue;
    }
    const named = Object.entries(settings).map((entry) => entry.join('='));
    found.push({ word, settings: { ...settings }, named: named.join(' ') || 'the default settings' });
  }
  return found;
}

/** Holds the lines against the cases, one each. `judge` gets a case and its line's words, and gives a fault or nothing. */
export function judgeLines(output, cases, judge) {
  const lines = output.split('\n').filter((line) => line !== '');
  if (cases.length === 0) return 'the plan asks for nothing';
  if (lines.length !== cases.length) return `the plan has ${cases.length} cases, but ${lines.length} lines came`;
  const faults = cases.map((wanted, i) => judge(wanted, lines[i].split(' '))).filter((fault) => fault !== undefined);
  if (faults.length === 0) return true;
  return `${faults[0]} (the first of ${faults.length} wrong, in ${cases.length})`;
}
