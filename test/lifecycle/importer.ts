/** A process that loads one subpath, and reports what that changed. */
import { Channel } from "node:diagnostics_channel";
import { parent } from "../harness/worker.js";

function processState(): string[] {
  return [
    ...Reflect.ownKeys(globalThis).map((key) => `global ${String(key)}`),
    ...Reflect.ownKeys(process).map((key) => `process.${String(key)}`),
    ...process.eventNames().map((event) => `${process.listenerCount(event)} listeners of ${String(event)}`),
  ];
}

async function main() {
  const test = parent();
  const { specifier, peers } = test.settings;
  for (const peer of peers) require(peer);

  const subscriptions: string[] = [];
  const { subscribe } = Channel.prototype;
  Channel.prototype.subscribe = function (listener) {
    subscriptions.push(`subscriber of ${String(this.name)}`);
    subscribe.call(this, listener);
  };
  const before = processState();
  require(specifier);
  await import(specifier);
  await new Promise(setImmediate);
  await test.send("changes", [...subscriptions, ...processState().filter((entry) => !before.includes(entry))]);
}

void main();
