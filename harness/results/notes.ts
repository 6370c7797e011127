import type { CodedNote, NoteCode, TestResult } from './results.js';

/** What a reader should know even of a pass. A plain string is for people alone. */
export type Note = string | CodedNote;

type Noted = Pick<TestResult, 'notes' | 'codedNotes'>;

/** The notes of a result, with their codes. */
export function notesOf({ notes, codedNotes = [] }: Noted): Note[] {
  return notes.map((text) => codedNotes.find((it) => it.text === text) ?? text);
}

/** Notes as a result holds them, each once. */
export function noted(all: readonly Note[]): Noted {
  const byText = new Map(all.map((note) => [typeof note === 'string' ? note : note.text, note]));
  const coded = [...byText.values()].filter((note) => typeof note !== 'string');
  return { notes: [...byText.keys()], codedNotes: coded.length > 0 ? coded : undefined };
}

/** Whether a note has a code. */
export const hasCode = (note: Note, code: NoteCode): boolean => typeof note !== 'string' && note.code === code;

/** Whether a result has a note with a code. */
export const hasNote = ({ codedNotes = [] }: Partial<Noted>, code: NoteCode): boolean =>
  codedNotes.some((note) => note.code === code);

/** Whether a test passed although a detector or a check did not see all of it. */
export const isPartialPass = (test: TestResult): boolean =>
  test.status === 'pass' && (hasNote(test, 'detector-off') || hasNote(test, 'unchecked'));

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
