// The direction of imports: docs/architecture.md has the reasons. Biome would miss `require` and `import("…").Type`.

/** What each folder of the core may import, beside itself and Node's own modules. */
const CORE = {
  plan: [],
  codecs: [],
  annotations: ["plan", "errors"],
  support: ["plan", "errors"],
  context: ["plan", "errors", "support"],
  records: ["plan", "errors", "support", "context", "codecs"],
  transactions: ["plan", "errors", "support", "context"],
};
CORE.operations = [...Object.keys(CORE), "errors"];
CORE["two-phase"] = [...CORE.operations, "operations"];
CORE.lifecycle = [...CORE["two-phase"], "two-phase"];

const rule = (name, from, to) => ({ name, severity: "error", from, to });
const only = (name, path, ...allowed) => rule(name, { path }, { pathNot: allowed, dependencyTypesNot: ["core"] });
const PACKAGES = "node_modules/";

module.exports = {
  forbidden: [
    rule("no-cycle", {}, { circular: true }),
    ...Object.entries(CORE).map(([name, below]) =>
      only("core-imports-downward", `^runtime/${name}/`, `^runtime/(${[name, ...below].join("|")})[/.]`),
    ),
    only("core-imports-downward", "^runtime/error", "^runtime/error"),
    only("core-imports-downward", "^runtime/generated", "^runtime/lifecycle/"),
    only("core-folder-is-listed-here", `^runtime/(?!(?:${Object.keys(CORE).join("|")})/|error|generated)`, "^$"),
    only("adapter-imports-the-core", "^adapters/(?!nest/)([^/]+)/", "^runtime/", "^adapters/$1/", PACKAGES),
    only("adapter-imports-the-core", "^adapters/nest/", "^runtime/", "^adapters/(nest/|http/toolkit)", PACKAGES),
    rule("runtime-loads-no-compiler", { path: "^adapters/" }, { path: `${PACKAGES}(typescript|ts-morph)/` }),
    only("transformer-imports-the-plan", "^transformer/", "^transformer/", "^runtime/plan/", PACKAGES),
    rule("analysis-knows-no-host", { path: "^transformer/(key|analysis|emit)/" }, { path: "^transformer/hosts/" }),
  ],
  options: {
    tsPreCompilationDeps: true,
    exclude: "\\.test\\.ts$",
    doNotFollow: "node_modules",
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "require", "node", "default"] },
  },
};
