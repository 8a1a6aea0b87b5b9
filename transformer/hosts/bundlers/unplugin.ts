import { createUnplugin, type UnpluginBuildContext, type UnpluginInstance } from "unplugin";
import type { WorkspaceOptions } from "../../workspace/options.js";
import { isTypeScript } from "../../workspace/workspace.js";
import { pathOf, Splicer } from "./splicer.js";
import { ViteWatch } from "./vite.js";
import { followInWebpack } from "./webpack.js";

type Plugins = UnpluginInstance<WorkspaceOptions | undefined, false>;

const unplugin: Plugins = createUnplugin<WorkspaceOptions | undefined, false>((options, { framework }) => {
  const splicer = new Splicer(options);
  const viteWatch = new ViteWatch(splicer);
  const watched = new Set<string>();
  /** The bundler does not know of the files that only hold types. */
  const watchProjects = (context: UnpluginBuildContext) => {
    for (const path of splicer.workspace.paths.filter((one) => !watched.has(one))) {
      watched.add(path);
      context.addWatchFile(path);
    }
  };
  const rollupHooks = {
    shouldTransformCachedModule: ({ id, meta }: { id: string; meta: object }) =>
      ("onceward" in meta ? meta.onceward : "") !== splicer.digestOf(id) || null,
  };

  return {
    name: "onceward",
    enforce: "pre",
    buildStart() {
      splicer.workspace.refresh();
      watched.clear();
    },
    transform: {
      filter: { id: /\.([cm]?ts|tsx)(\?|$)/ },
      handler(code, id) {
        if (id.startsWith("\0") || !isTypeScript(pathOf(id))) return undefined;
        const { output, error } = splicer.splice(id, code);
        const digest = viteWatch.isServing ? viteWatch.serve(id) : splicer.digestOf(id);
        // esbuild takes files to watch only from a module.
        if (framework === "esbuild" && digest && !watched.has(pathOf(id))) watchProjects(this);
        if (error) this.error(error);
        return output && { ...output, meta: { onceward: digest } };
      },
    },
    buildEnd() {
      if (framework !== "esbuild" && !viteWatch.isServing) watchProjects(this);
    },
    rollup: rollupHooks,
    vite: { ...rollupHooks, ...viteWatch.hooks },
    webpack: (compiler) => followInWebpack(splicer, compiler),
  };
});

const { esbuild, rolldown, rollup, vite, webpack } = unplugin;

/**
 * "onceward/unplugin": the transformer as a plugin for each bundler.
 *
 * @example
 * import onceward from "onceward/unplugin";
 * export default defineConfig({ plugins: [onceward.vite()] });
 */
export = {
  /** For `plugins` in esbuild's build options. */
  esbuild,
  /** For `plugins` in rolldown.config.ts. */
  rolldown,
  /** For Rollup's `plugins`, before the one that compiles TypeScript. */
  rollup,
  /** For `plugins` in vite.config.ts or vitest.config.ts. */
  vite,
  /** For `plugins` in webpack.config.js. */
  webpack,
};
