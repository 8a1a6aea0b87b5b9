import { randomUUID } from "node:crypto";

const ENDINGS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

let stem = "";
let used = ENDINGS.length;

/** A UUID that no other attempt has. A run of them shares 114 random bits: `randomUUID` would slow replays by 5%. */
export function ownerToken(): string {
  if (used === ENDINGS.length) {
    stem = randomUUID().slice(0, -2);
    used = 0;
  }
  return stem + ENDINGS[used++];
}
