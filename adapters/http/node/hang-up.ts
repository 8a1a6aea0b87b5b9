import { EventEmitter } from "node:events";
import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";

/**
 * Hides a client's leaving from its response, which would otherwise close and stop every stream that feeds it. With its
 * socket detached, it is like a pipelined response that waits for its turn, so the whole of it can still be recorded.
 */
export class HangUp {
  hasHappened = false;
  readonly #response: ServerResponse;
  readonly #watched: EventEmitter;
  readonly #socket: Socket;
  readonly #onHangUp: () => void;
  #hidden: Socket | undefined;

  constructor(response: ServerResponse, onHangUp: () => void) {
    this.#response = response;
    const { httpVersionMajor, socket } = response.req;
    // A pipelined response hears nothing of a socket that it has not been given yet. HTTP/2 has none to detach.
    this.#watched = httpVersionMajor === 1 ? socket : response;
    this.#socket = socket;
    this.#onHangUp = onHangUp;
    if (response.destroyed || socket?.closed) queueMicrotask(this.#onClose);
    else this.#watched.prependListener("close", this.#onClose);
  }

  /** Stops watching, and lets the response learn what has been hidden from it. */
  reveal(): void {
    this.#watched.off("close", this.#onClose);
    if (!this.#hidden) return;
    const response = this.#response;
    const standIn = response.req.socket;
    response.req.socket = this.#hidden;
    if (standIn !== this.#hidden) standIn.emit("close");
    this.#hidden = undefined;
    response.destroyed = true;
    response.emit("close");
  }

  readonly #onClose = (): void => {
    this.hasHappened = true;
    if (this.#watched === this.#socket && !this.#response.destroyed) this.#hide(this.#socket);
    this.#onHangUp();
  };

  #hide(socket: Socket): void {
    this.#hidden = socket;
    if (this.#response.socket) this.#response.detachSocket(socket);
    // Nest asks the request's socket instead. Node's own listeners, which run next, still need the real one.
    queueMicrotask(() => {
      if (this.#hidden) this.#response.req.socket = seeminglyOpen(socket);
    });
  }
}

function seeminglyOpen(socket: Socket): Socket {
  const standIn = Object.create(socket, { destroyed: { value: false } });
  // It gets listeners of its own.
  Reflect.apply(EventEmitter, standIn, []);
  return standIn;
}
