// Judges a stream that lacks part of the match, since its reader came late or fell behind. Frames must be whole
// and possible. Compact games may be cut short, but must be legal from their first move.
//
//   protocol  classic (default) or compact
//   moves     how many frames or bytes there must be
import { Foul, oracle } from './foul.js';
import { boardsOf, checkPossible, replayMoves } from './replay.js';

function countFrames(bytes) {
  const boards = boardsOf(bytes);
  for (const [index, board] of boards.entries()) checkPossible(board, `frame ${index + 1}`);
  return boards.length;
}

export default oracle(['protocol', 'moves'], ({ bytes, options }) => {
  const moves =
    options.protocol === 'compact' ? replayMoves(bytes).flatMap((game) => game.moves).length : countFrames(bytes);
  if (moves !== Number(options.moves)) throw new Foul(`expected ${options.moves} moves, found ${moves}`);
});
