import { hash } from "node:crypto";

export const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/**
 * SHA-256 cut down to a UUID. It has the shape of version 4, the one version that every payment provider accepts as
 * an idempotency key. Stored records depend on it: it must never change.
 */
export function digest(content: string | Uint8Array): string {
  const hex = hash("sha256", content);
  const variant = "89ab"[Number.parseInt(hex.charAt(16), 16) & 3];
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}
