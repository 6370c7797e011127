import type { TestResult } from '../run/results.js';

/** `check` marks so a note on what is odd, but may be meant. */
const advice = /^advice: /;

/** A note with the word that says what it is. */
export function labelled(note: string): string {
  return advice.test(note) ? note : `note: ${note}`;
}

/** All the advice of a run, which would go unseen among its passes. */
export function adviceOf(tests: readonly TestResult[]): string[] {
  const notes = tests.flatMap((test) => test.notes.filter((note) => advice.test(note)));
  return [...new Set(notes.map((note) => note.replace(advice, '')))];
}
