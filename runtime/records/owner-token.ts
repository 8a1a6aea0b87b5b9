import { randomUUID } from "node:crypto";

const ENDINGS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

let stem = "";
let used = ENDINGS.length;

/** A UUID that no other attempt has. A run of them shares its 114 random bits, since each `randomUUID` is 20 strings. */
export function ownerToken(): string {
  if (used === ENDINGS.length) {
    stem = randomUUID().slice(0, -2);
    used = 0;
  }
  return stem + ENDINGS[used++];
}
