import type { Environment } from "../operations/environment.js";
import type { Settings } from "../operations/settings.js";
import type { OpenStore } from "../operations/store.js";
import type { PlanHeader } from "../plan/plan.js";
import type { OptionReader } from "../support/option-reader.js";
import type { Coordinator } from "../two-phase/coordinator.js";

/** All that the lifecycle keeps for the whole process. */
export interface ProcessState {
  /** The methods and routes that have loaded. */
  readonly loaded: Loaded[];
  readonly defaultScopeOrigins: Map<string, string>;
  /** Set from the start of `configure` to the end of `close`. The store follows once it is open. */
  inForce?: { readonly settings: Settings; readonly store?: OpenStore };
  active?: ActiveEnvironment;
  tracing?: Tracing;
}

export interface Loaded {
  readonly plan: PlanHeader;
  readonly scope: string | undefined;
  /** Lists what it needs that the settings or the store lack. Each fault completes a sentence about it. */
  check(settings: Settings, store: OpenStore | undefined): string[];
}

export interface ActiveEnvironment extends Environment {
  readonly coordinators: ReadonlyMap<string, Coordinator>;
  phase: "open" | "closing" | "closed";
}

/** Runs one call, from its admission to its end, inside a span of that name. */
export type Tracing = <Result>(name: string, call: () => Promise<Result>) => Promise<Result>;

/** An adapter's part in the lifecycle. It has an option of its own, and runs only where that is set. */
export interface Feature<Own = unknown> {
  readonly option: string;
  /** Gives what `settings.features` will hold for it. */
  read(options: OptionReader): Own;
  start(own: Own): Running;
}

/** What starts with a runtime. It is stopped after the last call has ended, and before the store closes. */
export interface Running {
  stop(): Promise<void> | void;
}
