import { hasCode, notesOf } from '../results/notes.js';
import type { TestResult } from '../results/results.js';

/** The text of a piece of advice starts with this. */
export const adviceLabel = 'advice: ';

/** A test's notes, each with the word that says what it is. */
export function labelledNotes(test: TestResult): string[] {
  return notesOf(test).map((note, index) => `${hasCode(note, 'advice') ? '' : 'note: '}${test.notes[index]}`);
}

/** All the advice of a run, which would go unseen among its passes. */
export function adviceOf(tests: readonly TestResult[]): string[] {
  const advice = tests.flatMap(({ codedNotes = [] }) => codedNotes.filter(({ code }) => code === 'advice'));
  return [...new Set(advice.map(({ text }) => text.slice(adviceLabel.length)))];
}
