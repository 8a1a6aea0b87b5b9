import type { Content } from "./content.js";
import type { Codec } from "./payload-codec.js";
import { extendsBuiltIn, isPlainData } from "./prototypes.js";
import { MAX_DEPTH, UnsupportedValue } from "./unsupported-value.js";

/** JSON text, and no bytes at all for undefined. It refuses what `JSON.parse` would not give back. */
export const jsonCodec: Codec = {
  encode(value: unknown): string {
    if (value === undefined) return "";
    assertJson(value, 0);
    return JSON.stringify(value);
  },

  decode: (content: Content): unknown => (content.length === 0 ? undefined : JSON.parse(content.toString())),
};

function assertJson(value: unknown, depth: number): void {
  if (typeof value === "string" || typeof value === "boolean" || value === null || Number.isFinite(value)) return;
  const isKept = typeof value === "object" && (Array.isArray(value) ? !extendsBuiltIn(value) : isPlainData(value));
  if (!isKept) throw UnsupportedValue.of(value);
  if (depth === MAX_DEPTH) throw UnsupportedValue.tooDeep();

  let step: string | number | undefined;
  try {
    if (Array.isArray(value)) {
      for (step = 0; step < value.length; step++) assertJson(value[step], depth + 1);
    } else {
      for (step in value) {
        const field = (value as Record<string, unknown>)[step];
        if (field !== undefined) assertJson(field, depth + 1);
      }
    }
  } catch (thrown) {
    throw UnsupportedValue.under(step, thrown);
  }
}
