// What must hold of a whole match, beyond the legality of its moves.
import { Foul } from './foul.js';
import { describe, isForced, worthOfMoves } from './minimax.js';
import { standing, where } from './replay.js';
import { LINES, linesOf, place } from './rules.js';

/** Every game was played out, the players opened in turn, and there were `count` games if that is given. */
export function checkWhole(games, count) {
  for (const game of games) {
    if (!game.result) {
      throw new Foul(
        `game ${game.number} stops after move ${game.moves.length}, but ${standing(game.board)}`,
        game.board,
      );
    }
    const opener = game.number % 2 === 1 ? 'O' : 'X';
    if (game.moves[0].player !== opener) throw new Foul(`${where(game, 0)}: it was ${opener}'s turn to open`);
  }
  if (games.length === 0 || (count !== undefined && games.length !== Number(count))) {
    throw new Foul(`expected ${count ?? 'some'} games, found ${games.length}`);
  }
}

function checkChoices(games, player, depth, matters) {
  for (const game of games) {
    for (const [index, move] of game.moves.entries()) {
      if (move.player !== player) continue;
      const worth = worthOfMoves(move.before, player, depth);
      const [cell, best] = [...worth].reduce((a, b) => (b[1] > a[1] ? b : a));
      const taken = worth.get(move.cell);
      if (taken < best && matters(taken, best)) {
        const verdict = `${place(move.cell)}, which ${describe(taken)}; ${place(cell)} ${describe(best)}`;
        throw new Foul(`${where(game, index)}: ${player} takes ${verdict}`, move.before);
      }
    }
  }
}

/** Pruning and the table cost X nothing: each move is as good as any that a full search to `depth` finds. */
export function checkNegamax(games, depth) {
  // At any depth, X takes a win in one.
  checkChoices(games, 'X', depth ?? 1, (_taken, best) => depth !== undefined || isForced(best));
}

/** O took every win in one, and gave none away that it could have prevented. */
export function checkTactics(games) {
  checkChoices(games, 'O', 2, (taken, best) => isForced(taken) || isForced(best));
}

/** The opener can force a win on this board, and a strong enough player does. */
export function checkOpenerWins(games, player) {
  const lost = games.find((game) => game.moves[0].player === player && game.result !== player);
  if (lost) {
    throw new Foul(
      `game ${lost.number}: ${player} opened and should have won, but ${standing(lost.board)}`,
      lost.board,
    );
  }
}

const isWin = (game) => game.result !== 'draw';

// A win on two lines at once proves neither, since the other would have ended the game.
const wonOnlyOn = (line) => (game) => {
  const lines = linesOf(game.board, game.result);
  return lines.length === 1 && lines[0] === line;
};

const CASES = {
  lines: LINES.map((line) => [`a win on ${line.name}`, wonOnlyOn(line)]),
  draw: [['a draw', (game) => !isWin(game)]],
  'last-cell': [['a win in the last free cell', (game) => isWin(game) && game.moves.length === 16]],
};

/** The games still hold the cases that their seed was chosen for. */
export function checkCoverage(games, cover) {
  const missing = CASES[cover].filter(([, shows]) => !games.some(shows)).map(([name]) => name);
  if (missing.length > 0) {
    throw new Foul(`the games are legal but lack ${missing.join(', ')}; if an AI was changed, find a new seed`);
  }
}

/** Two accounts of a match agree move for move. */
export function checkSame([name, games], [otherName, others]) {
  const tell = (move) => (move ? `${move.player} at ${place(move.cell)}` : 'no move');
  for (const [index, game] of games.entries()) {
    const theirs = others[index]?.moves ?? [];
    const at = game.moves.findIndex((move, i) => tell(move) !== tell(theirs[i]));
    if (at >= 0) {
      const difference = `${name} has ${tell(game.moves[at])}, but ${otherName} has ${tell(theirs[at])}`;
      throw new Foul(`${where(game, at)}: ${difference}`, game.moves[at].before);
    }
  }
  if (others.length !== games.length) {
    throw new Foul(`${name} has ${games.length} games, but ${otherName} has ${others.length}`);
  }
}

/** The lines of `grep . *` in the module's stats folder agree with the games, of which no reader lost a move. */
export function checkStats(games, text) {
  const ended = (result) => games.filter((game) => game.result === result).length;
  const moves = games.flatMap((game) => game.moves).length;
  const truth = { moves, o_wins: ended('O'), x_wins: ended('X'), draws: ended('draw'), overflows: 0 };
  for (const [name, count] of Object.entries(truth)) {
    const found = text.match(new RegExp(`^${name}:(.*)$`, 'm'))?.[1] ?? 'missing';
    if (found !== String(count)) throw new Foul(`stats/${name} is ${found}, but the referee counts ${count}`);
  }
}
