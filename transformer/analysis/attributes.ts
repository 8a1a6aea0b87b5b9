import type ts from "typescript";
import { Code } from "../codes.js";
import { quote, suggest } from "../wording.js";
import { type Annotation, type AnnotationName, isName, unwrap } from "./annotations.js";
import { type Constant, constantOf, constantOfSymbol } from "./constants.js";
import type { AnalysisContext } from "./context.js";

const ATTRIBUTES = {
  Idempotent: ["key", "scope", "ttl", "lease", "waitTimeout", "completion", "codec"],
  Deduplicated: ["policy", "scope"],
  JdbcTransaction: ["policy"],
  ResourceTransaction: ["policy"],
  IdempotencyKey: [],
} as const satisfies Record<AnnotationName, readonly string[]>;

type AttributeName = (typeof ATTRIBUTES)[AnnotationName][number];

interface Attribute {
  readonly nameNode: ts.Node;
  readonly valueNode: ts.Expression;
  /** Undefined when it could not be read, which has been reported. */
  readonly value: string | undefined;
}

/** An annotation with its attributes. One that is left at its default is absent. */
export interface Written extends Annotation {
  readonly attributes: Partial<Record<AttributeName, Attribute>>;
  /** Some attributes could not be listed, so none can be called missing. */
  readonly isPartial: boolean;
}

const CONSTANTS = "Use a literal, a const, an enum member, or a member of an object declared 'as const'.";

export function readAttributes(context: AnalysisContext, annotation: Annotation): Written {
  const { ts, checker } = context;
  const known: readonly string[] = ATTRIBUTES[annotation.name];
  const attributes: Record<string, Attribute> = {};
  let isPartial = false;

  function refuse(node: ts.Node): void {
    isPartial = true;
    const fix = "Write them in place, as { name: value }, or in a const declared 'as const'.";
    context.report(Code.NotConstant, node, `The attributes of @${annotation.name} must be constant. ${fix}`);
  }

  function add(name: string, nameNode: ts.Node, valueNode: ts.Expression, constant: Constant | undefined): void {
    if (!known.includes(name)) {
      const message = `@${annotation.name} has no attribute ${quote(name)}. ${suggest(name, known, "It has")}`;
      context.report(Code.UnknownAttribute, nameNode, message);
    } else if (constant && (constant.value ?? "") === "") {
      delete attributes[name];
    } else {
      const value = typeof constant?.value === "string" ? constant.value : undefined;
      attributes[name] = { nameNode, valueNode, value };
    }
  }

  function addAll(written: ts.Expression): void {
    const node = unwrap(ts, written);
    if (ts.isObjectLiteralExpression(node)) {
      node.properties.forEach(addProperty);
      return;
    }
    const type = checker.getTypeAtLocation(node);
    const members = type.getProperties().map((member) => [member.name, constantOfSymbol(context, member)] as const);
    const isObject = isName(ts, node) && type.flags & ts.TypeFlags.Object && !type.getStringIndexType();
    if (!isObject || members.some(([, constant]) => !constant)) refuse(node);
    else for (const [name, constant] of members) add(name, node, node, constant);
  }

  function addProperty(property: ts.ObjectLiteralElementLike): void {
    if (ts.isSpreadAssignment(property)) {
      addAll(property.expression);
      return;
    }
    const { name: nameNode } = property;
    const name = ts.isComputedPropertyName(nameNode) ? constantOf(context, nameNode.expression)?.value : nameNode.text;
    const isShorthand = ts.isShorthandPropertyAssignment(property);
    const valueNode = isShorthand ? property.name : ts.isPropertyAssignment(property) && property.initializer;
    if (name === undefined || !valueNode) refuse(property);
    else add(String(name), nameNode, valueNode, constantOf(context, valueNode));
  }

  const [first, ...others] = annotation.arguments;
  if (first && !(ts.isIdentifier(first) && first.text === "undefined")) addAll(first);
  others.forEach(refuse);
  for (const [name, { value, valueNode }] of Object.entries(attributes)) {
    if (value !== undefined) continue;
    const fix = /^(ttl|lease|waitTimeout)$/.test(name) ? `${CONSTANTS} A duration is written like "PT30S".` : CONSTANTS;
    context.report(Code.NotConstant, valueNode, `${quote(name)} must be a string known at build time. ${fix}`);
  }
  return { ...annotation, attributes, isPartial };
}
