import { InvalidArgumentError } from "../errors.js";
import { DEFAULT_POLICY } from "../plan/constants.js";
import type { Named, NamedSettings } from "./settings.js";

/** Describes a codec or policy that is not configured, or gives undefined for one that is. */
export function missingName<Section extends keyof Named>(
  settings: Pick<NamedSettings, Section>,
  section: Section,
  name: string,
): string | undefined {
  if (settings[section].has(name)) return undefined;
  if (section === "transactions" && name === DEFAULT_POLICY) {
    return "the default transaction policy, but the memory store has no transactions. Use embedded() or postgres().";
  }
  const known = [...settings[section].keys()].map((each) => JSON.stringify(each)).join(", ") || "none";
  const kind = section === "codecs" ? "codec" : "policy";
  return `the ${kind} ${JSON.stringify(name)}, which is not in \`${section}\` (it has ${known}).`;
}

/** Without a name it gives the default policy. */
export function lookUp<Section extends keyof Named>(from: NamedSettings, section: Section, name = ""): Named[Section] {
  const found = from[section].get(name || DEFAULT_POLICY);
  if (found) return found;
  throw new InvalidArgumentError(`The call names ${missingName(from, section, name || DEFAULT_POLICY)}`);
}
