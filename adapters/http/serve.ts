import { performance } from "node:perf_hooks";
import { type Content, toBuffer } from "../../runtime/codecs/content.js";
import { StoreUnavailableError } from "../../runtime/errors.js";
import { admitToActive } from "../../runtime/lifecycle/admission.js";
import { leasing } from "../../runtime/operations/autonomous.js";
import type { Environment } from "../../runtime/operations/environment.js";
import { timedRequest } from "../../runtime/operations/idempotent.js";
import type { Run } from "../../runtime/operations/run.js";
import { runOnce } from "../../runtime/operations/run-once.js";
import type { Rules } from "../../runtime/operations/types.js";
import type { EndpointPlan } from "../../runtime/plan/plan.js";
import { identify } from "../../runtime/records/identity.js";
import { warnNotKept } from "../../runtime/records/payloads.js";
import { warn } from "../../runtime/support/warn.js";
import { type Conclusion, conclude, GUARANTEE } from "./conclude.js";
import type { Exchange } from "./exchange.js";
import { fingerprint } from "./fingerprint.js";
import { HandlerRun, inOwnContext } from "./handler-run.js";
import { REPLAYED_HEADER } from "./headers.js";
import { keep } from "./keep.js";
import { readKey } from "./key.js";
import { problemFor, Refusal } from "./problems.js";
import { callerOf, overridingTenant, tenantOf } from "./sender.js";
import { StoredResponseCodec } from "./stored-response.js";
import type { HttpSettings, StoredResponse } from "./types.js";

const WARNING_INTERVAL_MS = 60_000;
let quietUntil = 0;

/** Decides one request. Gives the replay or refusal to send, or undefined where the handler ran. */
export async function serve(plan: EndpointPlan, exchange: Exchange): Promise<StoredResponse | undefined> {
  const outer = HandlerRun.of(exchange.request);
  // One key has one record, so the first check that a request meets is the one that counts.
  if (outer) return void (await exchange.proceed(outer));
  try {
    return await admitToActive((environment) => serveIn(environment, plan, exchange));
  } catch (thrown) {
    const refusal = problemFor(thrown);
    if (!refusal) throw thrown;
    if (thrown instanceof StoreUnavailableError) warnUnavailable(thrown);
    return refusal;
  }
}

/** The client is not told the cause, and the application's error handler never sees it. */
function warnUnavailable(error: StoreUnavailableError): void {
  if (performance.now() < quietUntil) return;
  quietUntil = performance.now() + WARNING_INTERVAL_MS;
  warn("ONCEWARD_REQUESTS_REFUSED", `Requests are being answered with 503: ${error.message}`, error);
}

async function serveIn(
  environment: Environment,
  plan: EndpointPlan,
  exchange: Exchange,
): Promise<StoredResponse | undefined> {
  const { records, settings } = environment;
  const http = settings.features.http as HttpSettings;
  const given = exchange.header(http.lowerCaseHeader);
  if (given === undefined) {
    if (http.required) throw new Refusal("key-missing", `This request needs the ${http.header} header.`);
    const tenant = overridingTenant(http, tenantOf(http, settings, exchange.request));
    return void (await inOwnContext(tenant, () => exchange.proceed(new HandlerRun(exchange.request))));
  }

  const key = readKey(http.header, given);
  const caller = callerOf(http, exchange.request);
  const identity = identify("http", caller, tenantOf(http, settings, exchange.request), plan.scope, key);
  const digest = fingerprint(exchange, http.maxBodyBytes);
  const request = timedRequest(settings, plan, identity, digest instanceof Promise ? await digest : digest);

  let conclusion: Conclusion | undefined;
  let payload: Content | null = null;
  async function handle(run: Run): Promise<void> {
    if (exchange.isSpoiled) throw new Refusal("body-incomplete");
    const handler = new HandlerRun(exchange.request);
    const answer = await exchange.capture(handler, { bytes: settings.maxResultBytes, time: request.lease });
    conclusion = await conclude(run, handler, answer);
    if (!conclusion.response) return;
    try {
      const kept = keep(conclusion.response, http, settings.maxResultBytes);
      payload = records.payloads.pack(identity.id, kept instanceof Promise ? await kept : kept);
    } catch (error) {
      warnNotKept(identity, error);
    }
  }

  const rules: Rules = {
    guarantee: GUARANTEE,
    classify: () => conclusion?.ending ?? "error",
    encode: () => payload,
    replay: (duplicate, record) => records.replay(duplicate, record, decodeReplay),
  };
  const completion = leasing(environment);
  const replay = await inOwnContext(overridingTenant(http, identity.tenant), () =>
    runOnce(rules, request, completion, handle),
  );
  conclusion?.send();
  return replay as StoredResponse | undefined;
}

function decodeReplay(content: Content): StoredResponse {
  const response = StoredResponseCodec.decode(toBuffer(content));
  response.headers[REPLAYED_HEADER] = "true";
  return response;
}
