import t from 'tap';
import { newestPackage } from './debian.js';

const packages = [
  ['linux-source-6.1', '6.1.195-1'],
  ['linux-source-6.12', '6.12.99-1'],
  ['linux-source-6.12', '6.12.122-1~deb12u1'],
  ['linux-source-6.8.0', '6.8.0-50.51'],
  ['linux-source-7.3', '7.3.8-1~bpo13+1'],
  ['linux-source-7.3', '7.3~rc7-1~exp1'],
  ['linux-source-other', '9.0-1'],
].map(([name, version]) => ({ name, version, sha256: '' }));

t.equal(newestPackage(packages).version, '7.3.8-1~bpo13+1');
t.equal(newestPackage(packages, '6.1').version, '6.1.195-1');
t.equal(newestPackage(packages, '6.12').version, '6.12.122-1~deb12u1');
t.equal(newestPackage(packages, '6.8').version, '6.8.0-50.51', "Ubuntu's names have three parts");
t.equal(newestPackage(packages, '5.10'), undefined);
t.equal(newestPackage([...packages, { ...packages[0], version: '1:6.1.1-1' }]).version, '1:6.1.1-1', 'an epoch wins');
