// Turns either protocol into games, and throws a Foul at the first move against the rules.
// A game is { number, moves: [{ player, cell, before }], board, result }; numbers count from 1.
import { Foul } from './foul.js';
import { cellsOf, EMPTY, linesOf, opponent, place, put, resultOf } from './rules.js';

const FRAME_SIZE = 66;
const FRAME = /^\n\n(?:[OX ]\|[OX ]\|[OX ]\|[OX ]\n-------\n){4}$/;

/** Names a move of a game, by default the next. */
export const where = (game, index = game.moves.length) => `game ${game.number}, move ${index + 1}`;

/** Says how a board stands. */
export function standing(board) {
  const result = resultOf(board);
  if (result === undefined) return 'the game is undecided';
  return result === 'draw' ? 'the game is drawn' : `${result} has won on ${linesOf(board, result)[0].name}`;
}

function begin(games) {
  games.push({ number: games.length + 1, moves: [], board: EMPTY, result: undefined });
  return games.at(-1);
}

function play(game, player, cell) {
  const refuse = (reason) => new Foul(`${where(game)}: ${player} takes ${place(cell)}, but ${reason}`, game.board);
  if (game.result) throw refuse(standing(game.board));
  if (game.board[cell] !== ' ') throw refuse('that cell is not free');
  if (game.moves.at(-1)?.player === player) throw refuse(`it is ${opponent(player)}'s turn`);
  game.moves.push({ player, cell, before: game.board });
  game.board = put(game.board, cell, player);
  game.result = resultOf(game.board);
}

/** The boards in a run of classic frames. */
export function boardsOf(bytes) {
  const boards = [];
  for (let at = 0; at < bytes.length; at += FRAME_SIZE) {
    const frame = bytes.toString('latin1', at, at + FRAME_SIZE);
    if (!FRAME.test(frame)) {
      throw new Foul(`frame ${boards.length + 1}, at byte ${at}, is torn or malformed: ${JSON.stringify(frame)}`);
    }
    boards.push(frame.replace(/[^OX ]/g, ''));
  }
  return boards;
}

/** Games from boards that follow each other move by move. */
export function replayBoards(boards) {
  const games = [];
  for (const board of boards) {
    const opens = cellsOf(board, ' ').length === 15;
    const game = opens || games.length === 0 ? begin(games) : games.at(-1);
    const changed = cellsOf(EMPTY, ' ').filter((cell) => board[cell] !== game.board[cell]);
    if (changed.length !== 1 || board[changed[0]] === ' ') {
      throw new Foul(`${where(game)}: a frame must add one mark, but this changes ${changed.length} cells`, board);
    }
    play(game, board[changed[0]], changed[0]);
  }
  return games;
}

/** Games from the compact protocol, whose own word on each result must be right. */
export function replayMoves(bytes) {
  const games = [];
  for (const byte of bytes) {
    const hex = `0x${byte.toString(16).padStart(2, '0')}`;
    const game = byte & 0x80 ? begin(games) : games.at(-1);
    if (!game) throw new Foul(`the stream starts in the middle of a game: its first byte, ${hex}, opens none`);
    const at = where(game);
    play(game, byte & 0x10 ? 'X' : 'O', byte & 0x0f);
    const claim = ['no result', 'a win', 'a draw', 'both a win and a draw'][(byte >> 5) & 3];
    const truth = { O: 'a win', X: 'a win', draw: 'a draw' }[game.result] ?? 'no result';
    if (claim !== truth) throw new Foul(`${at}: byte ${hex} reports ${claim}, but ${standing(game.board)}`, game.board);
  }
  return games;
}

/** Refuses a board that no game can reach. It is all that can be asked of a frame whose neighbours were lost. */
export function checkPossible(board, name) {
  const [o, x] = ['O', 'X'].map((player) => cellsOf(board, player).length);
  if (o + x === 0 || Math.abs(o - x) > 1) throw new Foul(`${name} has ${o} O and ${x} X`, board);
  if (linesOf(board, 'O').length > 0 && linesOf(board, 'X').length > 0) {
    throw new Foul(`${name} shows two winners`, board);
  }
}
