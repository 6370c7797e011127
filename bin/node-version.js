// Ends the process if Node is too old for kernrig. It runs before anything else, so its syntax must suit Node 12.
const { engines } = require('../package.json');

const wanted = engines.node.replace('>=', '');
const rank = (version) => version.split('.', 2).reduce((major, minor) => major * 1000 + Number(minor));

if (rank(process.versions.node) < rank(wanted)) {
  console.error(
    `kernrig: this is Node ${process.versions.node}; install Node ${wanted} or later, for example from nodejs.org`,
  );
  process.exit(3);
}
