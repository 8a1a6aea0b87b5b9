// tsserver ignores the "exports" map, so "onceward/transformer" must also be a file.
module.exports = require("./dist/transformer/hosts/plugin.js");
