import { claim } from "./claim.js";
import { decisions } from "./decisions.js";
import { installation } from "./installation.js";
import { joined } from "./joined.js";
import { lone } from "./lone.js";
import { purge } from "./purge.js";
import { records } from "./records.js";
import { resources } from "./resources.js";
import { settle } from "./settle.js";

export function version1(schema: string): string {
  return [installation, records, claim, settle, lone, joined, purge, decisions, resources]
    .map((part) => part(schema).trim())
    .join("\n\n");
}
