// A search with no pruning and no hashing that could collide: what negamax must agree with.
import { cellsOf, LINES, opponent } from './rules.js';

// A forced result is worth this much, less the moves that it takes; anything else, a balance of open lines.
const WIN = 100;

const MASKS = LINES.map(({ cells }) => maskOf(cells));

function maskOf(cells) {
  return cells.reduce((mask, cell) => mask | (1 << cell), 0);
}

/** Whether a worth is that of a forced win or loss. */
export const isForced = (worth) => Math.abs(worth) > LINES.length;

/** A worth in words. Moves count those of both players. */
export function describe(worth) {
  if (!isForced(worth)) return `leaves a balance of ${worth} open lines`;
  return `${worth > 0 ? 'wins' : 'loses'} in ${WIN - Math.abs(worth)}`;
}

/** The worth of each free cell to the player, looking `depth` moves ahead. */
export function worthOfMoves(board, player, depth) {
  const known = new Map();
  const openTo = (blockers) => MASKS.reduce((open, line) => open + Number((line & blockers) === 0), 0);

  // The worth of a position to the mover, who has just made the nth move.
  function worth(mover, other, n) {
    if (MASKS.some((line) => (line & mover) === line)) return WIN - n;
    if ((mover | other) === 0xffff) return 0;
    if (n === depth) return openTo(other) - openTo(mover);
    const position = `${mover} ${other}`;
    if (!known.has(position)) {
      let reply = -WIN;
      for (let bit = 1; bit <= 0x8000; bit *= 2) {
        if (!((mover | other) & bit)) reply = Math.max(reply, worth(other | bit, mover, n + 1));
      }
      known.set(position, -reply);
    }
    return known.get(position);
  }

  const [mine, theirs] = [player, opponent(player)].map((each) => maskOf(cellsOf(board, each)));
  return new Map(cellsOf(board, ' ').map((cell) => [cell, worth(mine | (1 << cell), theirs, 1)]));
}
