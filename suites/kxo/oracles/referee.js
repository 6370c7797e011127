// Judges a whole match. The value is one stream in `protocol` (classic by default), or several accounts of the
// same match, each after a line such as "[classic second reader]", "[compact]" or "[stats]".
//
//   games        how many games there must be
//   depth        how far X looks ahead; its every move must be the best at that depth. Without
//                this, X need only take every win in one
//   o-plays      "well": O misses no win or block in one, and wins every game that it opens
//   cover        what must occur: "lines" (a win on each of the 24), "draw" or "last-cell" (a win by move 16)
import { Foul, oracle } from './foul.js';
import {
  checkCoverage,
  checkNegamax,
  checkOpenerWins,
  checkSame,
  checkStats,
  checkTactics,
  checkWhole,
} from './match.js';
import { boardsOf, replayBoards, replayMoves } from './replay.js';

const REPLAY = { classic: (bytes) => replayBoards(boardsOf(bytes)), compact: replayMoves };

// No legal stream holds a heading: in the compact protocol "[" is a draw, which only an opening move can follow.
function accountsOf(bytes, protocol) {
  const [first, ...rest] = bytes.toString('latin1').split(/\[((?:classic|compact|stats)[a-z ]*)\]\n/);
  const parts = first === '' && rest.length > 0 ? rest : [protocol, first, ...rest];
  return parts.flatMap((name, i) => (i % 2 === 0 ? [[name, Buffer.from(parts[i + 1], 'latin1')]] : []));
}

function replay(name, bytes, count) {
  try {
    const games = REPLAY[name.split(' ')[0]](bytes);
    checkWhole(games, count);
    return games;
  } catch (error) {
    throw error instanceof Foul ? new Foul(`[${name}] ${error.message}`) : error;
  }
}

export default oracle(['protocol', 'games', 'depth', 'o-plays', 'cover'], ({ bytes, options }) => {
  const accounts = accountsOf(bytes, options.protocol ?? 'classic');
  const [first, ...others] = accounts
    .filter(([name]) => name !== 'stats')
    .map(([name, stream]) => [`[${name}]`, replay(name, stream, options.games)]);
  const [, games] = first;

  for (const other of others) checkSame(first, other);
  for (const [name, text] of accounts) if (name === 'stats') checkStats(games, text.toString());
  checkNegamax(games, options.depth && Number(options.depth));
  if (options['o-plays']) {
    checkTactics(games);
    checkOpenerWins(games, 'O');
  }
  if (options.cover) checkCoverage(games, options.cover);
});
