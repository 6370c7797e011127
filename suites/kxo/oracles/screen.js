// Judges what xo-user wrote to a terminal: each board on a cleared screen, and none while the display was off.
//
//   games  the boards must make up this many whole games; without it they need only be possible
import { Foul, oracle } from './foul.js';
import { checkNegamax, checkWhole } from './match.js';
import { boardsOf, checkPossible, replayBoards } from './replay.js';

const CLEAR = '\x1b[H\x1b[J';

export default oracle(['games'], ({ text, options }) => {
  const [before, ...screens] = text.replaceAll('\r\n', '\n').split(CLEAR);
  if (before !== '' || screens.length === 0) {
    throw new Foul(`expected a cleared screen first, found ${JSON.stringify(before.slice(0, 80))}`);
  }
  const boards = boardsOf(Buffer.from(screens.map((screen) => screen.slice(0, 66)).join('')));
  for (const [index, screen] of screens.entries()) {
    checkPossible(boards[index], `screen ${index + 1}`);
    if (/\^[PQ]/.test(screen)) throw new Foul(`screen ${index + 1} shows the echo of a key`);
    if (screen.lastIndexOf('Display off.') > screen.lastIndexOf('Display on.') && index + 1 < screens.length) {
      throw new Foul(`screen ${index + 2} was drawn while the display was off`, boards[index + 1]);
    }
  }
  if (options.games) {
    const games = replayBoards(boards);
    checkWhole(games, options.games);
    checkNegamax(games);
  }
});
