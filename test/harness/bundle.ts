import { type BuildOptions, build } from "esbuild";
import { Project } from "./project.js";

/** Bundles and minifies a compiled module with all that it loads, its own copy of this package too. Gives the file. */
export async function minifiedBundle(entry: string, options: BuildOptions = {}): Promise<string> {
  const outfile = new Project().path("bundle.js");
  await build({ entryPoints: [entry], outfile, bundle: true, minify: true, platform: "node", ...options });
  return outfile;
}
