import { InvalidKeyError } from "../errors.js";
import { digest } from "../support/digest.js";
import { toName } from "../support/names.js";
import type { Identity, RecordKind } from "./store.js";

/** Checks the key and derives the id. No part can hold a NUL, so no two identities give the same text to hash. */
export function identify(
  kind: RecordKind,
  space: string,
  tenant: string | undefined,
  scope: string,
  givenKey: unknown,
): Identity {
  const key = toName(givenKey, (fault) => new InvalidKeyError(`The key of ${scope} ${fault}.`));
  return { id: digest(`${kind}\0${space}\0${tenant ?? ""}\0${scope}\0${key}`), kind, space, tenant, scope, key };
}

/** Stands for the key in errors, logs and events. */
export function keyDigest({ id }: Identity): string {
  return id.slice(0, 8);
}

export function describe(identity: Identity): string {
  return `${identity.scope} (key ${keyDigest(identity)})`;
}
