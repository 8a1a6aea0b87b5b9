import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { HandlerRun } from "../handler-run.js";
import type { StoredResponse } from "../types.js";
import { NodeExchange, type ParsedRequest } from "./node-exchange.js";

export class ExpressExchange extends NodeExchange {
  constructor(request: IncomingMessage, response: ServerResponse, proceed: (run: HandlerRun) => void) {
    super(request as IncomingMessage & ParsedRequest, request, response, proceed);
    storeAsDictionary(response);
  }

  protected responseHeaders(): OutgoingHttpHeaders {
    return this.outgoing.getHeaders();
  }

  protected write({ status, headers, body }: StoredResponse): void {
    this.outgoing.statusCode = status;
    for (const [name, value] of Object.entries(headers)) this.outgoing.setHeader(name, value);
    this.outgoing.end(body);
  }
}

/**
 * Express swaps each response's prototype, so V8 builds a new hidden class for every property that is added after.
 * Deleting one makes the object a plain dictionary, where adding is cheap. The benchmark loses over 5% without it.
 */
function storeAsDictionary(response: ServerResponse): void {
  const { sendDate } = response;
  Reflect.deleteProperty(response, "sendDate");
  response.sendDate = sendDate;
}
