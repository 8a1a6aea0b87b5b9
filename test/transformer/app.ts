/** An app with every kind of method that a wrapper must leave working. Each emitter's output of it is run. */
export const APP = {
  "main.ts": String.raw`#!/usr/bin/env node
"use strict"
"use custom"
import { Deduplicated, IdempotencyKey, Idempotent, JdbcTransaction, managedClient } from "onceward";
import * as onceward from "onceward";
import { TTL } from "./constants.js";

export const __once = "mine", __once_0 = "mine too";
export const runs: unknown[] = [];

function logged(first: any, second: any, descriptor?: any): any {
  const original = descriptor?.value ?? first;
  const replacement = function (this: unknown, ...given: unknown[]) {
    runs.push("logged");
    return original.apply(this, given);
  };
  return descriptor ? { ...descriptor, value: replacement } : replacement;
}

abstract class Base {
  greet(name: string) { return "hello " + name; }
}

export class Orders extends Base {
  region = "eu"
  @Idempotent({ key: "#id", scope: "computed", codec: "json" })
  ["com" + "puted"](id: string) { return Promise.resolve(runs.push(id)); }

  @Idempotent({
    key: "#root.target.region + ':' + #command.user?.id + (#command.note ?: '')",
    ttl: TTL,
    codec: "json",
  })
  async settle(command: { user: { id: number }; note?: string }) {
    runs.push(command);
    return [this.region, super.greet("you"), arguments.length, __once, __once_0];
  }

  @Idempotent({ key: "#id", codec: "json" })
  notAsync(id: string): Promise<unknown[]> {
    runs.push(id);
    if (id === "bad") throw new RangeError("at once");
    return Promise.resolve([super.greet(id), arguments.length]);
  }

  @onceward.Idempotent({ key: "#id", codec: "json" })
  static async make(id: string) { runs.push(id); return this === Orders; }

  async viaPrivate(id: string) { return [await this.#hidden(id), await this.#hidden(id)]; }
  @Idempotent({ key: "#id", codec: "json" }) async #hidden(id: string) { return runs.push(id); }

  overloaded(id: string): Promise<string>;
  overloaded(id: number): Promise<number>;
  @Idempotent({ key: "#id", codec: "json" })
  async overloaded(id: string | number) { runs.push(id); return id; }

  @Idempotent({ key: "#id + #p1.kind + #part + #p4", codec: "json" })
  async shapes(this: Orders, id = "default", { kind, ...others }: { kind: string; size: number }, [part]: string[], ...rest: number[]) {
    runs.push(id);
    return [id, kind, others, part, rest];
  }

  @logged @Idempotent({ key: "#id" }) async inside(id: string) { runs.push(id); }
  @Idempotent({ key: "#id" }) @logged async outside(id: string) { runs.push(id); }

  @Deduplicated
  async cancel(this: Orders, amount: number, @IdempotencyKey id: string, reason = "none") {
    runs.push(id);
    return [amount, id, reason, arguments.length, super.greet(id)];
  }

  @Deduplicated() async refund(id: IdempotencyKey, amount: number) { runs.push(id, amount); }

  @JdbcTransaction({ policy: "retried" })
  async retried(count: number, { name }: { name: string }, last: string, ...queue: string[]) {
    count++;
    ({ name } = { name: name + "!" });
    for (last of [last + "?"]);
    runs.push([count, name, last, queue.shift()]);
    const fail = "do $$ begin raise serialization_failure; end $$";
    if (runs.length === 1) await managedClient("retried").get().query(fail);
  }

  @Idempotent({ key: "#id", codec: "json" })
  async outer(id: string) {
    class Inner { @Idempotent({ key: "#id", codec: "json" }) async run(id: string) { return runs.push(id); } }
    return [await new Inner().run(id), await new Inner().run(id)];
  }

  @Idempotent({ key: "#id + '${"`"}$" + "{runs}\"\\ */\u2028'", scope: "\"'\\\n</script>", codec: "json" })
  async awkward(id: string) { return runs.push(id); }

  @Idempotent({ key: "#id" })
  async fail(id: string) {
    throw new Error(id); // thrown here
  }
}

export const options = { transactions: { retried: {} } };
declare module "onceward" { interface Register { options: typeof options } }
// @ts-expect-error: it is not registered
export const wrong: onceward.TransactionPolicyName = "other";
`,
  "constants.ts": `export const TTL = "PT1H";`,

  "lone.ts": `import { Idempotent } from "onceward"
export default class Lone { @Idempotent({ key: "#id", codec: "structured" }) async run(id: string) { return Math.random() + id; } }`,

  "cycle-a.ts": `import { Idempotent } from "onceward";
import { B } from "./cycle-b.js";
export class A { @Idempotent({ key: "#id", codec: "json" }) async run(id: string): Promise<string> { return "a" + await new B().run(id); } }`,
  "cycle-b.ts": `import { Idempotent } from "onceward";
import { A } from "./cycle-a.js";
export class B { @Idempotent({ key: "#id", codec: "json" }) async run(id: string): Promise<string> { return typeof A + id; } }`,
};
