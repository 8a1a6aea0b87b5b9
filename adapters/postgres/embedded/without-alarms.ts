import type { Extension } from "@electric-sql/pglite";

interface Loader {
  instantiateWasm(imports: { env: Record<string, unknown> }, loaded: unknown): unknown;
}

/**
 * PGlite turns the server's alarms into Node timers, which keep the process alive, for good after a crash recovery.
 * Nothing needs them: a timer cannot fire while a statement runs, so no time-out works there anyway.
 */
export const withoutAlarms: Extension = {
  name: "without-alarms",
  async setup(_server, loader: Loader) {
    const instantiateWasm: Loader["instantiateWasm"] = (imports, loaded) => {
      imports.env._setitimer_js = (): number => 0;
      return loader.instantiateWasm(imports, loaded);
    };
    return { emscriptenOpts: { ...loader, instantiateWasm } };
  },
};
