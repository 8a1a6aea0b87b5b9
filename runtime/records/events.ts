import { channel } from "node:diagnostics_channel";
import { performance } from "node:perf_hooks";
import { messageOf, warn } from "../support/warn.js";
import type { Emit, Listener, OncewardEvent } from "./event-types.js";
import { keyDigest } from "./identity.js";

export const eventChannel = channel("onceward:event");

export function createEmitter(listeners: readonly Listener[]): Emit {
  return (type, { identity, startedAt }, reason) => {
    if (listeners.length === 0 && !eventChannel.hasSubscribers) return;
    const { kind, scope, tenant } = identity;
    const elapsedMs = performance.now() - startedAt;
    const event = Object.freeze({ type, kind, scope, tenant, keyDigest: keyDigest(identity), elapsedMs, reason });
    eventChannel.publish(event);
    for (const listener of listeners) void notify(listener, event);
  };
}

async function notify(listener: Listener, event: OncewardEvent): Promise<void> {
  try {
    await listener(event);
  } catch (error) {
    warn("ONCEWARD_LISTENER_FAILED", `A listener threw on "${event.type}": ${messageOf(error)}`, error);
  }
}
