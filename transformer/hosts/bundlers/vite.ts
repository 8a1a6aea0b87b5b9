import type { EventEmitter } from "node:events";
import { isTypeScript, normalize } from "../../workspace/workspace.js";
import { pathOf, type Splicer } from "./splicer.js";

type Watcher = EventEmitter & { add(paths: string[]): unknown };

interface VitestContext {
  readonly vitest: { readonly vite: { readonly watcher: Watcher } };
  readonly defineCacheKeyGenerator?: (generator: (module: { id: string }) => string) => void;
  readonly experimental_defineCacheKeyGenerator?: VitestContext["defineCacheKeyGenerator"];
}

/**
 * Vite's server keeps a module's code when only its imports change, and Vitest reruns no test for a file of types. So
 * when an edit gives another file other wrappers or errors, this tells their watcher that that file changed too.
 */
export class ViteWatch {
  readonly #splicer: Splicer;
  readonly #watchers = new Set<Watcher>();
  readonly #served = new Map<string, string>();
  #watched = new Set<string>();
  #isEchoing = false;

  constructor(splicer: Splicer) {
    this.#splicer = splicer;
  }

  get isServing(): boolean {
    return this.#watchers.size > 0;
  }

  readonly hooks = {
    configureServer: ({ watcher }: { watcher: Watcher }): void => this.#follow(watcher),
    configureVitest: (context: VitestContext): void => {
      // Of Vitest's projects, only the root has a watcher that runs.
      this.#follow(context.vitest.vite.watcher);
      (context.defineCacheKeyGenerator ?? context.experimental_defineCacheKeyGenerator)?.(({ id }) => this.serve(id));
    },
  };

  /** Notes what the module is served as, and gives its digest. */
  serve(id: string): string {
    const path = pathOf(id);
    if (!isTypeScript(path)) return "";
    const digest = this.#splicer.digestOf(id);
    this.#served.set(path, digest);
    if (digest && !this.#watched.has(path)) this.#watchProjects();
    return digest;
  }

  /** Types may come from outside the folder that Vite watches. */
  #watchProjects(): void {
    const { paths } = this.#splicer.workspace;
    const added = paths.filter((path) => !this.#watched.has(path));
    this.#watched = new Set(paths);
    for (const watcher of this.#watchers) watcher.add(added);
  }

  #follow(watcher: Watcher): void {
    if (this.#watchers.has(watcher)) return;
    this.#watchers.add(watcher);
    for (const event of ["add", "change", "unlink"]) {
      // First, so that no module is asked for again before the workspace has caught up.
      watcher.prependListener(event, (file: string) => {
        if (!this.#isEchoing && /\.([cm]?[jt]sx?|json)$/.test(file)) this.#catchUp(event, normalize(file));
      });
    }
  }

  #catchUp(event: string, edited: string): void {
    this.#splicer.workspace.refresh(event === "change" && !edited.endsWith(".json") ? edited : undefined);
    this.#served.delete(edited);
    const outdated = [...this.#served].filter(([path, digest]) => digest !== this.serve(path));
    this.#watchProjects();
    this.#isEchoing = true;
    try {
      for (const [path] of outdated) for (const watcher of this.#watchers) watcher.emit("change", path);
    } finally {
      this.#isEchoing = false;
    }
  }
}
