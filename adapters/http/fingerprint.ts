import { hash } from "node:crypto";
import { MIMEType } from "node:util";
import { canonicalForm } from "../../runtime/codecs/canonical-form.js";
import { andThen, type Eventual } from "../../runtime/support/and-then.js";
import { digest } from "../../runtime/support/digest.js";
import { canonicalJson } from "./canonical-json.js";
import { decodeContent } from "./content-coding.js";
import type { BodyDigest, BodyHeaders, Exchange, RequestBody } from "./exchange.js";
import { Refusal } from "./problems.js";

const FORM = "application/x-www-form-urlencoded";
const JSON_TYPE = /[/+]json$/;
const PART_NAME = /;\s*name="?([^"[;\r]*)/i;
/** A body with more fields than this is compared in the order that it has. */
const MAX_SORTED_FIELDS = 10_000;

interface MediaType {
  readonly essence: string;
  readonly charset: string;
  readonly boundary: string | undefined;
}

const PLAIN_JSON: MediaType = { essence: "application/json", charset: "utf-8", boundary: undefined };

/** A digest of the method, path, query and body. Stored records depend on it: it must never change. */
export function fingerprint(exchange: Exchange, limit: number): Eventual<string> {
  if (Number(exchange.header("content-length")) > limit) throw Refusal.tooLarge(limit);
  const headers = { type: exchange.header("content-type"), coding: exchange.header("content-encoding") };
  const form = andThen(exchange.readBody(headers, limit), (body) => bodyForm(body, headers, limit));
  return andThen(form, (known) => {
    if (known === undefined) throw Refusal.tooLarge(limit);
    return digestRequest(exchange, known);
  });
}

function digestRequest({ method, target }: Exchange, form: string): string {
  const mark = target.indexOf("?");
  const place = mark < 0 ? `${target}\0` : `${target.slice(0, mark)}\0${sortedFields(target.slice(mark + 1))}`;
  return digest(`${method}\0${place}\0${form}`);
}

export function digestBody(body: Buffer, { type, coding }: BodyHeaders, limit: number): BodyDigest {
  const form = coding ? decompressedForm(body, coding, mediaType(type), limit) : bytesForm(body, mediaType(type));
  return { type, coding, form };
}

function bodyForm(body: RequestBody, headers: BodyHeaders, limit: number): BodyDigest["form"] {
  if (Buffer.isBuffer(body)) return digestBody(body, headers, limit).form;
  if ("parsed" in body) {
    const type = mediaType(headers.type);
    return labelled(type, "parsed", parsedForm(body.parsed, type));
  }
  // Middleware has changed a header since the digest was made, so a quicker retry would not match it.
  if (body.type !== headers.type || body.coding !== headers.coding) throw new Refusal("unavailable");
  return body.form;
}

function decompressedForm(body: Buffer, coding: string, type: MediaType, limit: number): Promise<string | undefined> {
  return decodeContent(body, coding, limit).then(
    (decoded) => bytesForm(decoded ?? body, type),
    () => undefined,
  );
}

function mediaType(header = ""): MediaType {
  if (header === PLAIN_JSON.essence) return PLAIN_JSON;
  try {
    const { essence, params } = new MIMEType(header);
    const charset = params.get("charset")?.toLowerCase() ?? "utf-8";
    return { essence, charset, boundary: params.get("boundary") ?? undefined };
  } catch {
    return { essence: header, charset: "", boundary: undefined };
  }
}

function bytesForm(body: Buffer, type: MediaType): string {
  if (body.length === 0) return "";
  const content = canonicalContent(body, type);
  return content === undefined ? labelled(type, "bytes", body) : labelled(type, "content", content);
}

function labelled({ essence, charset }: MediaType, kind: string, content: Buffer | string): string {
  return `${essence}\0${charset}\0${kind}\0${sha256(content)}`;
}

function canonicalContent(body: Buffer, { essence, boundary }: MediaType): Buffer | string | undefined {
  if (JSON_TYPE.test(essence)) return canonicalJson(body);
  if (essence === FORM) return sortedFields(body.toString("latin1"));
  if (boundary && essence.startsWith("multipart/")) return partsForm(body, boundary, essence === "multipart/form-data");
  return undefined;
}

/** Only where the parser's result is the whole body: a multipart parser, for one, puts the files elsewhere. */
function parsedForm(parsed: unknown, { essence }: MediaType): string {
  const isWhole = typeof parsed === "string" || Buffer.isBuffer(parsed) || essence === FORM || JSON_TYPE.test(essence);
  if (parsed === undefined || !isWhole) throw new Refusal("body-unseen");
  try {
    return canonicalForm(parsed);
  } catch {
    throw new Refusal("body-unseen");
  }
}

function sortedFields(encoded: string): string {
  const fields = encoded.split("&", MAX_SORTED_FIELDS + 1);
  if (fields.length > MAX_SORTED_FIELDS) return `=${encoded}`;
  const named = fields.filter(Boolean).map((field): Field => {
    const mark = field.includes("=") ? field.indexOf("=") : field.length;
    const name = unescapeBytes(field.slice(0, mark));
    const value = unescapeBytes(field.slice(mark));
    return { group: name.split("[", 1)[0] as string, form: `${name.length}:${name}${value.length}:${value}` };
  });
  return joinSorted(named);
}

/** Gives a character for each byte. Read as UTF-8, all the bytes that are not valid would look alike. */
function unescapeBytes(text: string): string {
  return unescape(text.replaceAll("+", " ").replaceAll("%u", "%25u"));
}

/** All that lies between the boundaries counts, headers too, so nothing that a parser would skip is lost. */
function partsForm(body: Buffer, boundary: string, isUnordered: boolean): string | undefined {
  const opening = `--${boundary}`;
  const delimiter = Buffer.from(`\r\n${opening}`, "latin1");
  const parts: Field[] = [];
  let start = body.toString("latin1", 0, opening.length) === opening ? opening.length : 0;
  for (let end = body.indexOf(delimiter, start); end >= 0; end = body.indexOf(delimiter, start)) {
    if (parts.length === MAX_SORTED_FIELDS) return undefined;
    const part = body.subarray(start, end);
    const name = isUnordered ? PART_NAME.exec(part.toString("latin1", 0, part.indexOf("\r\n\r\n")))?.[1] : undefined;
    parts.push({ group: name ?? "", form: sha256(part) });
    start = end + delimiter.length;
  }
  return `${joinSorted(parts)}\0${body.toString("latin1", start).trimEnd()}`;
}

/** Fields of one group, such as `items[0]` and `items[]`, make a list, so their order counts. */
interface Field {
  readonly group: string;
  readonly form: string;
}

function joinSorted(fields: Field[]): string {
  fields.sort((one, other) => Number(one.group > other.group) - Number(one.group < other.group));
  return fields.map(({ form }) => form).join("");
}

function sha256(content: Buffer | string): string {
  return hash("sha256", content);
}
