import { runsTransformer } from "../../transformer/workspace/load-compiler.js";
import type { Toolchain } from "./toolchain.js";

/** A sentence, and the lines to type or paste. */
export type Step = readonly [instruction: string, ...lines: string[]];

const IMPORT = 'import onceward from "onceward/unplugin";';
/** 3.3 runs on both TypeScript 5.9 and 6.0, and on Node 20. */
const TS_PATCH = "ts-patch@3";

const STEPS_BY_TOOL: Record<string, Step> = {
  vite: ["In vite.config.ts, if you have one:", IMPORT, "plugins: [onceward.vite()]"],
  vitest: ["In vitest.config.ts, and in any other Vitest config:", IMPORT, "plugins: [onceward.vite()]"],
  esbuild: ["In esbuild's build options:", IMPORT, "plugins: [onceward.esbuild()]"],
  rollup: ["In rollup.config.mjs, before the plugin that compiles TypeScript:", IMPORT, "plugins: [onceward.rollup()]"],
  rolldown: ["In rolldown.config.ts:", IMPORT, "plugins: [onceward.rolldown()]"],
  webpack: ["In webpack.config.js:", 'plugins: [require("onceward/unplugin").webpack()]'],
  jest: [
    "In Jest's configuration, as the only transform for TypeScript:",
    String.raw`"transform": { "\\.[cm]?tsx?$": "onceward/jest" },`,
    String.raw`"moduleNameMapper": { "^(\\..*)\\.js$": "$1" }`,
  ],
  tsx: ["Run TypeScript with this in place of tsx:", "node --import onceward/register src/main.ts"],
};

/** What is left to do. `project` is the arguments that name the tsconfig file, if the tools would not find it. */
export function adviceFor(toolchain: Toolchain, project: string, hasReferences: boolean): Step[] {
  const { add, run, uses, versionOf } = toolchain;
  const typescript = versionOf("typescript");
  const canPatch = runsTransformer(typescript);
  const usesNest = uses("@nestjs/cli");
  const isOld = typescript !== undefined && !canPatch && Number.parseInt(typescript, 10) < 6;
  // The Nest CLI and ts-node call the compiler's API, which TypeScript 7 lacks.
  const changesCompiler = isOld || (!canPatch && (usesNest || uses("ts-node")));
  const patches = canPatch || changesCompiler;
  const patch = versionOf("ts-patch") ?? "";
  const hasPatch =
    uses("ts-patch") && (/^3\.[3-9]/.test(patch) || (patch.startsWith("4.") && !!typescript?.startsWith("6.")));

  const packages = ["onceward", "pg", "kysely"].filter((name) => !uses(name));
  const tools = [
    changesCompiler && (isOld ? "typescript@5.9" : "typescript@6"),
    patches && !hasPatch && TS_PATCH,
  ].filter(Boolean);
  const installs = [
    ...(packages.length > 0 ? [`${add} ${packages.join(" ")}`] : []),
    ...(tools.length > 0 ? [`${add} -D ${tools.join(" ")}`] : []),
  ];

  const steps: Step[] = installs.length > 0 ? [["Install:", ...installs]] : [];
  if (usesNest) {
    steps.push(
      ['For "nest build" and "nest start", on the default tsc builder, patch the compiler:', `${run} ts-patch install`],
      ["To keep it patched, add this to the scripts in package.json:", '"prepare": "ts-patch install -s"'],
      [
        "That script fails where ts-patch is left out, so a production image first needs:",
        "npm pkg delete scripts.prepare",
      ],
    );
  } else if (patches) {
    steps.push([
      "Build with this in place of tsc:",
      `${run} tspc${hasReferences ? " -b" : project && " -p"}${project}`,
    ]);
  } else {
    const reason = typescript ? `TypeScript ${typescript} runs no transformer. ` : "";
    steps.push([`${reason}Build with this in place of tsc:`, `${run} onceward build${project && " -p"}${project}`]);
  }
  if (uses("ts-node"))
    steps.push([
      "For ts-node, add this to tsconfig.json:",
      '"ts-node": { "compiler": "ts-patch/compiler", "files": true }',
    ]);
  for (const [tool, step] of Object.entries(STEPS_BY_TOOL)) if (uses(tool)) steps.push(step);
  steps.push([
    "Run this in CI, so that a rename cannot lose a method's records:",
    `${run} onceward check${project && " -p"}${project}`,
  ]);
  return steps;
}
