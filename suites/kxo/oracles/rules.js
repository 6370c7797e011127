// The rules of kxo, sharing nothing with the C code. A board is a string of 16 cells: O, X or a space.

export const EMPTY = ' '.repeat(16);

/** The other player. */
export const opponent = (player) => (player === 'O' ? 'X' : 'O');

/** A cell as (row, column). */
export const place = (cell) => `(${Math.floor(cell / 4)}, ${cell % 4})`;

/** The board with one more mark. */
export const put = (board, cell, player) => board.slice(0, cell) + player + board.slice(cell + 1);

/** The cells that hold this mark. */
export const cellsOf = (board, mark) => [...board].flatMap((each, cell) => (each === mark ? [cell] : []));

/** A board for a message. */
export const picture = (board) => board.replaceAll(' ', '.').replace(/(.)(.)(.)(.)/g, '\n  $1 $2 $3 $4');

const DIRECTIONS = { row: [0, 1], column: [1, 0], 'falling diagonal': [1, 1], 'rising diagonal': [-1, 1] };

/** All 24 lines of three. */
export const LINES = Object.entries(DIRECTIONS).flatMap(([kind, [down, right]]) =>
  cellsOf(EMPTY, ' ').flatMap((start) => {
    const points = [0, 1, 2].map((i) => [Math.floor(start / 4) + i * down, (start % 4) + i * right]);
    if (points.flat().some((coordinate) => coordinate < 0 || coordinate > 3)) return [];
    const cells = points.map(([row, column]) => 4 * row + column);
    return [{ cells, name: `the ${kind} ${cells.map(place).join(' ')}` }];
  }),
);

/** The lines that a player holds. */
export const linesOf = (board, player) => LINES.filter(({ cells }) => cells.every((cell) => board[cell] === player));

/** 'O', 'X', 'draw', or undefined while the game goes on. */
export function resultOf(board) {
  const winner = ['O', 'X'].find((player) => linesOf(board, player).length > 0);
  return winner ?? (board.includes(' ') ? undefined : 'draw');
}
