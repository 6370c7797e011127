#!/usr/bin/env node
// This folder is CommonJS, because Node starts 10 ms sooner without its loader of ES modules.
require('./node-version.js');
require('./load-bundle.js').loadBundle(process.argv[2]).main(process.argv);
