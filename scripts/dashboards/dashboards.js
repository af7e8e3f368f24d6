// node dashboards.js FOLDER: writes each dashboard there.
const fs = require('node:fs');
const path = require('node:path');

const { dashboard } = require('./parts');

for (const name of ['cluster', 'queues', 'data']) {
  const json = JSON.stringify(dashboard({ name, ...require(`./${name}`) }), null, 2);
  fs.writeFileSync(path.join(process.argv[2], `${name}.json`), `${json}\n`);
}
