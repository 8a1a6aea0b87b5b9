import { deepStrictEqual as equal, match } from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { query } from "../harness/database.js";
import { freshUrls } from "../two-phase/databases.js";
import { BOTH, type Urls } from "../two-phase/transfers.js";
import type { Kind } from "./app/kinds.js";
import type { Answer, Call, Instance } from "./instance.js";

export const TENANT = "tenant é";
export const ENCRYPTED = { encryption: { keys: [randomBytes(32).toString("hex")] } };
export const IMPATIENT = { idempotency: { defaultWait: "PT0.2S" } };

interface Traits {
  /** The message of the body's own error. */
  readonly throws?: RegExp;
  readonly refusal?: RegExp;
  readonly writes?: "row" | "resources";
  readonly comparesArguments?: true;
}

export const TRAITS: Record<Kind, Traits> = {
  void: {},
  json: {},
  structured: {},
  textCodec: {},
  binaryCodec: {},
  large: {},
  tooLarge: { refusal: /replay.unavailable/i },
  joined: { writes: "row" },
  execute: {},
  deduplicated: { comparesArguments: true },
  finalError: { throws: /^Refused as/ },
  unknown: { throws: /hung up/, refusal: /outcome.unknown/i },
  transactional: { writes: "row", comparesArguments: true },
  http: { comparesArguments: true },
  twoPhase: { writes: "resources" },
  deduplicatedTwoPhase: { writes: "resources" },
};

export const KINDS = Object.keys(TRAITS) as Kind[];

/** A call, and what its first caller got. */
export interface Stored {
  readonly call: Call;
  readonly first: Answer;
  /** Duplicates are refused with this code, and do not get the same. */
  readonly refusal?: RegExp;
}

export async function emptyDatabases(): Promise<Urls> {
  const urls = await freshUrls();
  await query(urls.store, "create table writes (key text not null)");
  return urls;
}

export function newCall(kind: Kind, tenant?: string): Call {
  return { kind, key: randomUUID(), tenant };
}

/** Stores a record of every kind, and each method's once more for a tenant. */
export function storeEveryKind(instance: Instance): Promise<Stored[]> {
  const methods = KINDS.filter((kind) => kind !== "http");
  const calls = [...KINDS.map((kind) => newCall(kind)), ...methods.map((kind) => newCall(kind, TENANT))];
  return Promise.all(calls.map(async (call) => ranOnce(call, await instance.call(call))));
}

export function ranOnce(call: Call, first: Answer): Stored {
  const { throws = /^$/, refusal } = TRAITS[call.kind];
  match(first.error?.message ?? "", throws, `${call.kind} ended with ${JSON.stringify(first.error)}`);
  equal([call, first.runs], [call, 1]);
  return { call, first, refusal };
}

/** An error's code and a problem's type differ only in spelling, so one pattern serves methods and routes. */
export function assertRefused(call: Call, answer: Answer, code: RegExp): void {
  match(String(answer.error?.code), code, `${call.kind} gave ${JSON.stringify(answer.error ?? "a value")}`);
  equal([call, answer.runs], [call, 0]);
}

export function assertDuplicate({ call, first, refusal }: Stored, answer: Answer): void {
  if (refusal) assertRefused(call, answer, refusal);
  else equal([call, answer], [call, { ...first, runs: 0 }]);
}

/** The instance answers each record without running a body, sees its writes once, and refuses other arguments. */
export async function assertAnswers(instance: Instance, urls: Urls, records: Stored[]): Promise<void> {
  const rows = await query(urls.store, "select key from writes");
  const check = async (record: Stored) => {
    const { call } = record;
    const { writes, comparesArguments } = TRAITS[call.kind];
    assertDuplicate(record, await instance.call(call));
    if (writes === "row") equal(rows.filter(({ key }) => key === call.key).length, 1);
    if (writes === "resources") equal(await instance.ask("readResources", call), BOTH);
    if (comparesArguments) assertRefused(call, await instance.call({ ...call, item: "jam" }), /key.(conflict|reused)/i);
  };
  await Promise.all(records.map(check));
}
