import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import type { PoolConfig } from "pg";
import * as assert from "uvu/assert";
import { query } from "../harness/database.js";
import { eventually } from "../harness/expect.js";
import { Worker } from "../harness/worker.js";
import { behindProxies, type Proxies } from "../two-phase/databases.js";
import { BEFORE_DECISION, reach } from "../two-phase/steps.js";
import type { Urls } from "../two-phase/transfers.js";
import { METHODS, type Step } from "./steps.js";

const KEY = "key";
const RETRY_PAUSE_MS = 500;

/** Far more than a call needs to reach its step on a busy machine, and far less than the runtime's own patience. */
export const BRIEF_SECONDS = 4;

export interface Setting {
  readonly pool?: PoolConfig;
  /** Of each transaction. */
  readonly timeout: string;
  /** There is no rival, unless the step needs one. */
  readonly isOwnerAlone?: boolean;
}

interface Answer {
  readonly token?: string;
  readonly error?: string;
  /** Whether listeners were told that the result is in the store. */
  readonly isRecorded: boolean;
  readonly runs: number;
}

/** One key, in a schema of its own, which an owner and a rival process call while the standby is cut off at one step. */
export class Trial {
  static #count = 0;
  /** Also the `application_name` of its connections. Short, since a statement's name holds only the start of its text. */
  readonly schema = `s${Trial.#count++}`;
  readonly #answers: Answer[] = [];
  readonly #calling: Promise<unknown>[] = [];
  #urls!: Urls;
  #owner!: { worker: Worker; proxies: Proxies };
  #rival!: { worker: Worker; proxies: Proxies };
  readonly #callers: { worker: Worker; proxies: Proxies }[] = [];
  readonly #premature: string[] = [];
  #isRetrying = false;

  constructor(
    readonly step: Step,
    readonly setting: Setting,
  ) {}

  async start(replicated: Urls, steady: Urls): Promise<void> {
    const isTransfer = METHODS[this.step.method].writesTo.length > 1;
    const roles = isTransfer ? Object.keys(steady) : ["store"];
    const places = roles.map((role) => [
      role,
      (this.step.replicated.includes(role as never) ? replicated : steady)[role],
    ]);
    this.#urls = Object.fromEntries(places);
    this.#owner = await this.#startCaller();
    const isAlone = this.setting.isOwnerAlone && !this.step.isOwnerFrozen;
    this.#rival = isAlone ? this.#owner : await this.#startCaller();
  }

  /** Makes the first call, and resolves once the step's message is held on its way to the primary. */
  async reachStep(): Promise<void> {
    const { message, replicated, isOwnerFrozen } = this.step;
    let isHeld = false;
    const sender = isOwnerFrozen ? this.#rival : this.#owner;
    void sender.proxies[replicated[0]].delay(message).then(() => (isHeld = true));
    this.#calling.push(this.#call(this.#owner.worker));
    if (isOwnerFrozen) {
      await reach(this.#owner.proxies, BEFORE_DECISION);
      // By then it is between two tries, and will propose its commit again as it wakes.
      await sleep(300);
      this.#owner.worker.pause();
    }
    await eventually(() => isHeld).catch(() => assert.unreachable(`Nothing like ${message} was sent. ${this.#story}`));
  }

  passStep(): void {
    for (const { proxies } of this.#callers) proxies[this.step.replicated[0]].restore();
  }

  keepRetrying(): void {
    this.#isRetrying = true;
    const retry = async (worker: Worker) => {
      for (; this.#isRetrying; await sleep(RETRY_PAUSE_MS)) await this.#call(worker);
    };
    const [firstCall] = this.#calling;
    this.#calling.push(
      firstCall.then(() => retry(this.#owner.worker)),
      retry(this.#rival.worker),
    );
  }

  /** Call it at the end of the cut. The standby lacks the step, so nothing that depends on the step may have happened. */
  async noteWhatWasActedOn(): Promise<void> {
    const { method, replicated, isDecided, isOwnerFrozen } = this.step;
    if (isDecided) return;
    if (this.#promised.length > 0) this.#premature.push("a success was given");
    for (const role of METHODS[method].writesTo.filter((role) => !replicated.includes(role))) {
      if ((await this.#tokensIn(role)).length > 0) this.#premature.push(`${role} committed`);
      else if (isOwnerFrozen && (await this.#isSettled(role))) this.#premature.push(`${role} rolled back`);
    }
  }

  /** Retries until the key has its lasting answer, and checks all that was answered and written against that. */
  async verify(): Promise<void> {
    const { isAtMostOnce, writesTo } = METHODS[this.step.method];
    this.#isRetrying = false;
    assert.equal(this.#premature, [], `With the standby away, ${this.#premature.join(", ")}. ${this.#story}`);
    this.#owner.proxies.coordinator?.restore();
    this.#owner.worker.resume();
    await Promise.all(this.#calling);

    const { token } = await eventually(async () => {
      const answer = await this.#call(this.#rival.worker);
      if (answer.token || (answer.error === "OUTCOME_UNKNOWN" && isAtMostOnce && this.#runs > 0)) return answer;
      await sleep(RETRY_PAUSE_MS);
    }).catch(() => assert.unreachable(`The key stayed closed, after ${this.#runs} runs. ${this.#story}`) as never);

    if (isAtMostOnce) assert.is(this.#runs, 1, `The body ran again. ${this.#story}`);
    const wasLost = this.#promised.some((answer) => answer.token !== token);
    assert.not(wasLost, `A success was given, and then lost. ${this.#story}`);

    // Recovery may still have to finish a participant, or roll an earlier attempt back.
    await eventually(async () => (await Promise.all(writesTo.map((role) => this.#isSettled(role)))).every(Boolean));
    const written = await Promise.all(writesTo.map((role) => this.#tokensIn(role)));
    const expected = writesTo.map(() => (token ? [token] : written[0]));
    assert.equal(written, expected, `The writes were not applied once in all: ${inspect(written)}. ${this.#story}`);
  }

  async stop(): Promise<void> {
    void Promise.allSettled(this.#calling);
    for (const { worker, proxies } of this.#callers) await Promise.all([worker.kill(), proxies.close()]);
  }

  get #runs(): number {
    return this.#answers.reduce((sum, { runs }) => sum + runs, 0);
  }

  /** A caller whose body only had outside effects gets its result even where that could not be recorded. */
  get #promised(): Answer[] {
    const isTransactional = METHODS[this.step.method].writesTo.length > 0;
    return this.#answers.filter(({ token, isRecorded }) => token && (isRecorded || isTransactional));
  }

  get #story(): string {
    const answers = this.#answers.map(({ token, error, runs }) => `${token ?? error}${runs ? " (ran)" : ""}`);
    return `The answers: ${answers.filter((answer, index) => answer !== answers[index - 1]).join(", ")}`;
  }

  async #startCaller() {
    const { method, isOwnerFrozen } = this.step;
    const proxies = await behindProxies(this.#urls);
    const settings = {
      method,
      schema: this.schema,
      places: Object.fromEntries(Object.keys(this.#urls).map((role) => [role, proxies[role].url])),
      pool: { ...this.setting.pool, application_name: this.schema },
      timeout: isOwnerFrozen ? `PT${BRIEF_SECONDS}S` : this.setting.timeout,
    };
    // Many of these start, and none needs to pay for source maps.
    const worker = new Worker(require.resolve("./caller.js"), settings, ["--no-enable-source-maps"]);
    this.#callers.push({ worker, proxies });
    await worker.next("ready");
    return { worker, proxies };
  }

  async #call(worker: Worker): Promise<Answer> {
    worker.send("call", KEY);
    const answer = await worker.next("answer");
    this.#answers.push(answer);
    return answer;
  }

  /** A transaction that has written, prepared or not, holds a lock on the table. */
  async #isSettled(role: string): Promise<boolean> {
    const text = `select from pg_locks where relation = '${this.schema}.resources'::regclass
      and database = (select oid from pg_database where datname = current_database())`;
    return (await query(this.#urls[role], text)).length === 0;
  }

  async #tokensIn(role: string): Promise<string[]> {
    const rows = await query(this.#urls[role], `select key from ${this.schema}.resources order by 1`);
    return rows.map(({ key }) => key.slice(`${KEY} `.length));
  }
}
