import type { CodedNote, NoteCode, TestResult } from './results.js';

/** A remark that is shown even if the test passed. Only notes that programs act on have a code. */
export type Note = string | CodedNote;

type Noted = Pick<TestResult, 'notes' | 'codedNotes'>;

export function notesOf({ notes, codedNotes = [] }: Noted): Note[] {
  return notes.map((text) => codedNotes.find((it) => it.text === text) ?? text);
}

/** Returns a result's `notes` and `codedNotes`, without duplicates. */
export function noteFields(all: readonly Note[]): Noted {
  const byText = new Map(all.map((note) => [typeof note === 'string' ? note : note.text, note]));
  const coded = [...byText.values()].filter((note) => typeof note !== 'string');
  return { notes: [...byText.keys()], codedNotes: coded.length > 0 ? coded : undefined };
}

export const hasCode = (note: Note, code: NoteCode): boolean => typeof note !== 'string' && note.code === code;

export const hasNote = ({ codedNotes = [] }: Partial<Noted>, code: NoteCode): boolean =>
  codedNotes.some((note) => note.code === code);

/** Whether a test passed while a detector or a check was off for some of the time. */
export const isPartialPass = (test: TestResult): boolean =>
  test.status === 'pass' && (hasNote(test, 'detector-off') || hasNote(test, 'unchecked'));

export const adviceLabel = 'advice: ';

export function labelledNotes(test: TestResult): string[] {
  return notesOf(test).map((note, index) => `${hasCode(note, 'advice') ? '' : 'note: '}${test.notes[index]}`);
}

/** Collects the advice of a run, which is easy to miss among passed tests. */
export function adviceOf(tests: readonly TestResult[]): string[] {
  const advice = tests.flatMap(({ codedNotes = [] }) => codedNotes.filter(({ code }) => code === 'advice'));
  return [...new Set(advice.map(({ text }) => text.slice(adviceLabel.length)))];
}
