import type ts from "typescript";
import { BUILT_IN_CODECS, DEFAULT_POLICY } from "../../runtime/plan/constants.js";
import { MAX_SCOPE_LENGTH, nameFault } from "../../runtime/plan/limits.js";
import { Code } from "../codes.js";
import { typeOfProperty } from "../compiler.js";
import { quoteValue, suggest } from "../wording.js";
import type { Annotation } from "./annotations.js";
import type { Written } from "./attributes.js";
import type { AnalysisContext } from "./context.js";

/** The sections of the options that hold names, each with the names that exist by themselves. */
const BUILT_IN_NAMES = {
  codecs: BUILT_IN_CODECS,
  deduplication: [DEFAULT_POLICY],
  transactions: [DEFAULT_POLICY],
  resourceTransactions: [],
} as const;

type Section = keyof typeof BUILT_IN_NAMES;

/** The value of an attribute that is a name. Undefined when it is absent or has been reported. */
export function readName(context: AnalysisContext, { attributes }: Written, name: "scope" | "policy" | "codec") {
  const attribute = attributes[name];
  if (attribute?.value === undefined) return undefined;
  const fault = nameFault(attribute.value, MAX_SCOPE_LENGTH);
  if (!fault) return attribute.value;
  const fix = `Use plain text of 1 to ${MAX_SCOPE_LENGTH} characters.`;
  return context.report(Code.BadName, attribute.valueNode, `The ${name} ${fault}. ${fix}`);
}

export function readPolicy(context: AnalysisContext, written: Written, section: Section): string {
  const { policy } = written.attributes;
  const name = policy || written.isPartial ? readName(context, written, "policy") : DEFAULT_POLICY;
  if (name !== undefined) requireRegistered(context, written, section, name, policy?.valueNode ?? written.callee);
  return name ?? DEFAULT_POLICY;
}

export function requireRegistered(
  context: AnalysisContext,
  annotation: Annotation,
  section: Section,
  name: string,
  place: ts.Node,
): void {
  const builtIn: readonly string[] = BUILT_IN_NAMES[section];
  const options = builtIn.includes(name) ? undefined : registeredOptions(context, annotation);
  if (!options) return;
  const declared = typeOfProperty(context, options, section);
  const entries = declared && context.checker.getNonNullableType(declared);
  if (entries && (entries.flags & context.ts.TypeFlags.Any || entries.getStringIndexType())) return;
  const names = [...builtIn, ...(entries?.getProperties() ?? []).map((entry) => entry.name)];
  if (names.includes(name)) return;
  const advice = suggest(name, names, "Add it there; so far it has");
  context.report(
    Code.UnregisteredName,
    place,
    `${quoteValue(name)} is not under '${section}' in the options. ${advice}`,
  );
}

/** The type of the options that `Register` declares, if it does. */
function registeredOptions(context: AnalysisContext, { brand }: Annotation): ts.Type | undefined {
  const { TypeFlags } = context.ts;
  const options = typeOfProperty(context, brand, "options");
  return options && options.flags & (TypeFlags.Unknown | TypeFlags.Any) ? undefined : options;
}

/** The type at `path` within the registered options. */
export function registeredType(
  context: AnalysisContext,
  annotation: Annotation,
  ...path: string[]
): ts.Type | undefined {
  return path.reduce(
    (type, name) => type && typeOfProperty(context, type, name),
    registeredOptions(context, annotation),
  );
}
