#!/bin/sh
# Prepares a fresh clone: installs the npm packages, compiles kernrig, and installs the missing host tools.
set -eu
cd "$(dirname "$0")/.."
node bin/node-version.js

if [ ! -e node_modules/.package-lock.json ] || [ package-lock.json -nt node_modules/.package-lock.json ]; then
	echo "kernrig: installing npm packages" >&2
	npm ci --include=dev --ignore-scripts --no-audit --no-fund >&2
fi
npm run --silent build
exec node bin/kernrig.js doctor --install
