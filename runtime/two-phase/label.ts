import { hash } from "node:crypto";
import { digest } from "../support/digest.js";

/**
 * PostgreSQL allows a prepared transaction's name 199 bytes, so a longer tenant id is hashed. The hash is one byte
 * longer than this, so that no tenant can pass for another by taking it as an id.
 */
const MAX_TENANT_BYTES = 70;

/** All that recovery needs to know of a transaction. It travels in the name of each prepared branch. */
export interface Label {
  readonly transactionId: string;
  /** See `policyTag`. */
  readonly policy: string;
  /** See `tenantTag`. */
  readonly tenant: string | undefined;
  /** How long recovery waits for a decision. */
  readonly timeout: number;
}

export function policyTag(name: string): string {
  return digest(name).slice(0, 8);
}

/** The tenant's id, or a hash of one that is too long. */
export function tenantTag(tenant: string | undefined): string | undefined {
  if (tenant === undefined || Buffer.byteLength(tenant) <= MAX_TENANT_BYTES) return tenant;
  return `sha256:${hash("sha256", tenant)}`;
}

/** What the names of one coordinator's prepared transactions start with. */
export function namePrefix(coordinatorId: string): string {
  return `onceward:${coordinatorId.slice(-17)}:`;
}

/** Names are unique in a cluster, so `branch` tells apart two participants on one. */
export function preparedName(coordinatorId: string, label: Label, branch: number): string {
  const tenant = Buffer.from(label.tenant ?? "").toString("base64url");
  return `${namePrefix(coordinatorId)}${label.transactionId}:${label.policy}:${label.timeout}:${tenant}:${branch}`;
}

const PREPARED_NAME = /^onceward:[\da-f-]{17}:([\da-f-]{36}):([\da-f]{8}):(\d+):([\w-]*):\d+$/;

export function parsePreparedName(name: string): Label | undefined {
  const [, transactionId, policy = "", timeout, tenant] = PREPARED_NAME.exec(name) ?? [];
  if (!transactionId) return undefined;
  return {
    transactionId,
    policy,
    timeout: Number(timeout),
    tenant: tenant ? Buffer.from(tenant, "base64url").toString() : undefined,
  };
}
