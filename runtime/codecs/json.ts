import type { Content } from "./content.js";
import type { Codec } from "./payload-codec.js";
import { extendsBuiltIn, isPlainData } from "./prototypes.js";
import { unsupported, Walk } from "./walk.js";

/** JSON text, and no bytes at all for undefined. It refuses what `JSON.parse` would not give back. */
export const jsonCodec: Codec = {
  encode(value: unknown, maxBytes: number): string {
    if (value === undefined) return "";
    assertJson(value, new Walk(maxBytes), 0);
    return JSON.stringify(value);
  },

  decode: (content: Content): unknown => (content.length === 0 ? undefined : JSON.parse(content.toString())),
};

function assertJson(value: unknown, walk: Walk, depth: number): void {
  walk.count(typeof value === "string" ? value.length + 2 : 1);
  if (typeof value === "string" || typeof value === "boolean" || value === null || Number.isFinite(value)) return;
  const isKept = typeof value === "object" && (Array.isArray(value) ? !extendsBuiltIn(value) : isPlainData(value));
  if (!isKept) throw unsupported().of(value);
  walk.enter(value as object, depth);

  let step: string | number | undefined;
  try {
    if (Array.isArray(value)) {
      for (step = 0; step < value.length; step++) assertJson(value[step], walk, depth + 1);
    } else {
      for (step in value) {
        const field = (value as Record<string, unknown>)[step];
        if (field === undefined) continue;
        walk.count(step.length + 4);
        assertJson(field, walk, depth + 1);
      }
    }
  } catch (thrown) {
    throw unsupported().under(step, thrown);
  }
}
