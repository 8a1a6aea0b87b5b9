/** A process of the app that each build compiles for itself. It does what its parent asks, many things at once. */
import { randomUUID } from "node:crypto";
import { currentOperation, withTenant } from "onceward";
import { parent } from "../../harness/worker.js";
import { readBoth, start } from "../../two-phase/transfers.js";
import { callsByKind } from "./kinds.js";
import { CardRefused, OPTIONS } from "./methods.js";
import { HTTP_OPTIONS, serveRoute } from "./route.js";

const { settings, send, next } = parent();

function describe(error) {
  const { name, message, code, reference } = error;
  return { name, message, code, reference, isListedClass: error instanceof CardRefused };
}

async function main({ urls, ...setup }) {
  const runtime = await start(urls, { ...OPTIONS, http: HTTP_OPTIONS, ...setup });
  const calls = callsByKind(runtime, await serveRoute());

  const commands = {
    async call({ id, kind, key, item = "tea", isHeld }) {
      let runs = 0;
      const work = async () => {
        runs++;
        if (isHeld) await Promise.all([send(`running ${id}`, currentOperation().id), next(`finish ${id}`)]);
        return randomUUID();
      };
      const outcome = await calls[kind](key, work, item).then(
        (value) => ({ value }),
        (error) => ({ error: describe(error) }),
      );
      return { runs, ...outcome };
    },
    readResources: ({ key }) => readBoth(key),
    transactionStatus: ({ transactionId }) => runtime.resourceTransactions().status(transactionId),
    async resolveUnknown({ key, value }) {
      for await (const record of runtime.deduplication().listUnknown()) {
        if (record.key === key) return await runtime.deduplication().resolve(record, value);
      }
      return false;
    },
  };

  await send("started");
  for (;;) {
    const request = await next("request");
    const perform = () => commands[request.command](request);
    void (request.tenant ? withTenant(request.tenant, perform) : perform()).then((reply) => send(request.id, reply));
  }
}

void main(settings);
