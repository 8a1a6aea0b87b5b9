import { on } from "node:events";
import { createInterface } from "node:readline";
import { setImmediate } from "node:timers/promises";
import onceward from "onceward/unplugin";
import { ROOT } from "../../test/harness/paths.js";
import { Project } from "../../test/harness/project.js";
import { generatedApp, service } from "./generated-app.js";
import { Samples } from "./samples.js";

/** One way to build an application, with the plugin or without. */
export interface Builder extends AsyncDisposable {
  /** Builds once, and gives the milliseconds that it took. */
  time(): Promise<number>;
}

/** Times each builder once in each round, after `warmUp` rounds that are thrown away. The order alternates. */
export async function takeTurns(builders: Builder[], rounds: number, warmUp = 0): Promise<Samples[]> {
  const sides = builders.map((builder) => ({ builder, times: [] as number[] }));
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const { builder, times } of round % 2 ? sides.toReversed() : sides) times.push(await builder.time());
  }
  return sides.map(({ times }) => new Samples(times.slice(warmUp)));
}

export async function wholeBuild(size: number, hasPlugin: boolean, isAnnotated = true): Promise<Builder> {
  const app = generatedApp(size, { hasPlugin, isAnnotated });
  return {
    async time() {
      const started = performance.now();
      const { status, output } = await app.tspc();
      if (status !== 0) throw new Error(output);
      return performance.now() - started;
    },
    [Symbol.asyncDispose]: async () => app.remove(),
  };
}

/** From when the compiler notices an edit until it has built. */
export async function editUnderWatch(size: number, hasPlugin: boolean): Promise<Builder> {
  const app = generatedApp(size, { hasPlugin });
  const watcher = app.start("node_modules/ts-patch/bin/tspc.js", "--watch", "--preserveWatchOutput");
  const lines = on(createInterface(watcher.stdout), "line", { close: ["close"] });
  const timeOf = async (awaited: string): Promise<number> => {
    const { done, value } = await lines.next();
    if (done || /error TS/.test(value[0])) throw new Error(`The watched build failed: ${value}`);
    return value[0].includes(awaited) ? performance.now() : timeOf(awaited);
  };
  await timeOf("Watching for file changes");
  let revision = 0;
  return {
    async time() {
      app.write(service(0, { revision: ++revision }));
      const started = await timeOf("File change detected");
      return (await timeOf("Watching for file changes")) - started;
    },
    async [Symbol.asyncDispose]() {
      watcher.kill();
      app.remove();
    },
  };
}

/** From when a server that has served every module hears of an edit until it has served that module again. */
export async function editInVite(size: number, hasPlugin: boolean): Promise<Builder> {
  const app = generatedApp(size);
  const { createServer } = await import("vite");
  const server = await createServer({
    root: app.folder,
    logLevel: "error",
    plugins: hasPlugin ? [onceward.vite({ tsconfig: app.path("tsconfig.json") })] : [],
    ssr: { external: true },
    server: { middlewareMode: true, ws: false, watch: null },
  });
  const serve = (index: number) => server.environments.ssr.transformRequest(`/src/service-${index}.ts`);
  for (let index = 0; index < size; index++) await serve(index);
  let revision = 0;
  return {
    async time() {
      const index = ++revision % size;
      const path = app.path(`src/service-${index}.ts`);
      app.write(service(index, { revision }));
      const served = server.environments.ssr.moduleGraph.getModuleById(path);
      const started = performance.now();
      server.watcher.emit("change", path);
      while (served?.transformResult) await setImmediate();
      const code = (await serve(index))?.code ?? "";
      const isRight = code.includes(`revision ${revision} `) && code.includes("onceward/generated") === hasPlugin;
      if (!isRight) throw new Error(`Vite served the wrong code:\n${code}`);
      return performance.now() - started;
    },
    async [Symbol.asyncDispose]() {
      await server.close();
      app.remove();
    },
  };
}

/** What an ESM application's imports take in a new process. */
export async function importing(hasOnceward: boolean, build = ROOT): Promise<Builder> {
  const names = ["pg", ...(hasOnceward ? ["onceward", "onceward/generated", "onceward/postgres"] : [])];
  const app = new Project(
    {
      "imports.mjs": names.map((name) => `import "${name}";`).join("\n"),
      "main.mjs":
        'const started = performance.now(); await import("./imports.mjs"); console.log(performance.now() - started);',
    },
    { onceward: build },
  );
  return {
    time: async () => Number((await app.node("main.mjs")).output),
    [Symbol.asyncDispose]: async () => app.remove(),
  };
}
