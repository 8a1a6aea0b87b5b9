import { isUtf8 } from "node:buffer";

const QUOTE = 0x22;
const PLUS = 0x2b;
const COMMA = 0x2c;
const MINUS = 0x2d;
const DOT = 0x2e;
const ZERO = 0x30;
const COLON = 0x3a;
const OPEN_ARRAY = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
const LETTER_E = 0x65;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const LOWER_CASE_BIT = 0x20;
const END = -1;

const MAX_DEPTH = 128;
const MAX_EXPONENT = 1e15;
/** Up to this many members, an insertion sort is the quickest. */
const FEW_MEMBERS = 16;
/** The form is under twice as long as the text, and sorting an object takes a copy of it. */
const ROOM_PER_BYTE = 4;
const sharedRoom = Buffer.allocUnsafeSlow(1024 * 1024);

/**
 * Bytes that are equal for JSON texts that differ only in spacing, key order, escapes or the spelling of numbers, and
 * undefined for what is not JSON. It works on the text, where `JSON.parse` would round numbers. A parser over
 * strings loses over 5% in the benchmark, and no library gives these bytes.
 * The result is valid until the next call. Stored records depend on it: it must never change.
 */
export function canonicalJson(text: Buffer): Buffer | undefined {
  if (!isUtf8(text)) return undefined;
  const room = ROOM_PER_BYTE * text.length;
  try {
    return new Rewriter(text, room > sharedRoom.length ? Buffer.allocUnsafe(room) : sharedRoom).rewrite();
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Copies `text` to `form`. Each item and member ends in a comma, and each number is digits and a power of ten. */
class Rewriter {
  #read = 0;
  #written = 0;

  constructor(
    readonly text: Buffer,
    readonly form: Buffer,
  ) {}

  rewrite(): Buffer {
    const { text } = this;
    const hasByteOrderMark = text[0] === 0xef && text[1] === 0xbb && text[2] === 0xbf;
    if (hasByteOrderMark) this.#read = 3;
    this.#value(0);
    expect(this.#peek() === END);
    return this.form.subarray(0, this.#written);
  }

  #value(depth: number): void {
    const first = this.#peek();
    if (first === QUOTE) this.#string();
    else if (first === OPEN_OBJECT) this.#object(depth + 1);
    else if (first === OPEN_ARRAY) this.#array(depth + 1);
    else if (first === 0x74) this.#word("true");
    else if (first === 0x66) this.#word("false");
    else if (first === 0x6e) this.#word("null");
    else this.#number();
  }

  #array(depth: number): void {
    expect(depth <= MAX_DEPTH);
    this.#copy(OPEN_ARRAY);
    if (this.#peek() !== CLOSE_ARRAY) {
      do this.#value(depth);
      while (this.#endItem());
    }
    this.#copy(CLOSE_ARRAY);
  }

  #object(depth: number): void {
    expect(depth <= MAX_DEPTH);
    this.#copy(OPEN_OBJECT);
    if (this.#peek() !== CLOSE_OBJECT) {
      const bounds = [this.#written];
      do {
        expect(this.#peek() === QUOTE);
        this.#string();
        this.#copy(COLON);
        this.#value(depth);
        bounds.push(this.#written + 1);
      } while (this.#endItem());
      sortMembers(this.form, bounds);
    }
    this.#copy(CLOSE_OBJECT);
  }

  /** Says whether another item follows. */
  #endItem(): boolean {
    this.form[this.#written++] = COMMA;
    if (this.#peek() !== COMMA) return false;
    this.#read++;
    return true;
  }

  #string(): void {
    const { text, form } = this;
    let read = this.#read + 1;
    let written = this.#written;
    form[written++] = QUOTE;
    let byte = at(text, read);
    while (byte !== QUOTE && byte !== BACKSLASH && byte >= 0x20) {
      form[written++] = byte;
      byte = at(text, ++read);
    }
    if (byte === QUOTE) {
      form[written] = QUOTE;
      this.#written = written + 1;
    } else {
      for (; read < text.length && text[read] !== QUOTE; read++) if (text[read] === BACKSLASH) read++;
      const content: string = JSON.parse(text.toString("utf8", this.#read, read + 1));
      this.#written += form.write(JSON.stringify(content), this.#written);
    }
    this.#read = read + 1;
  }

  #number(): void {
    const { text, form } = this;
    if (text[this.#read] === MINUS) this.#copy(MINUS);
    const start = this.#written;
    expect(text[this.#read] !== ZERO || !isDigit(at(text, this.#read + 1)));
    this.#digits(start);
    let exponent = 0;
    if (text[this.#read] === DOT) {
      this.#read++;
      exponent -= this.#digits(start);
    }
    if ((at(text, this.#read) | LOWER_CASE_BIT) === LETTER_E) exponent += this.#exponent();

    for (; this.#written > start && form[this.#written - 1] === ZERO; exponent++) this.#written--;
    if (this.#written === start) form[this.#written++] = ZERO;
    else if (exponent !== 0) {
      form[this.#written++] = LETTER_E;
      const digits = String(exponent);
      for (let index = 0; index < digits.length; index++) form[this.#written++] = digits.charCodeAt(index);
    }
  }

  /** Copies a run of digits, less the zeros that would lead the number at `start`, and gives the run's length. */
  #digits(start: number): number {
    const { text, form } = this;
    const first = this.#read;
    for (let byte = at(text, first); isDigit(byte); byte = at(text, ++this.#read)) {
      if (byte !== ZERO || this.#written > start) form[this.#written++] = byte;
    }
    expect(this.#read > first);
    return this.#read - first;
  }

  #exponent(): number {
    const { text } = this;
    const first = ++this.#read;
    if (text[first] === PLUS || text[first] === MINUS) this.#read++;
    expect(isDigit(at(text, this.#read)));
    while (isDigit(at(text, this.#read))) this.#read++;
    const exponent = Number(text.toString("latin1", first, this.#read));
    expect(Math.abs(exponent) < MAX_EXPONENT);
    return exponent;
  }

  #word(word: string): void {
    for (let index = 0; index < word.length; index++) {
      expect(this.text[this.#read++] === word.charCodeAt(index));
      this.form[this.#written++] = word.charCodeAt(index);
    }
  }

  #copy(byte: number): void {
    expect(this.#peek() === byte);
    this.#read++;
    this.form[this.#written++] = byte;
  }

  /** Skips white space, and gives the next byte. */
  #peek(): number {
    let byte = at(this.text, this.#read);
    while (byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09) byte = at(this.text, ++this.#read);
    return byte;
  }
}

/** Sorts the members that lie between `bounds` by their keys' bytes. Those with one key keep their order. */
function sortMembers(form: Buffer, bounds: readonly number[]): void {
  const count = bounds.length - 1;
  const order: number[] = [];
  let isSorted = count <= FEW_MEMBERS;
  for (let member = 0; member < count; member++) {
    let place = member;
    while (count <= FEW_MEMBERS && place > 0) {
      const before = order[place - 1] as number;
      if (compareKeys(form, bounds[before] as number, bounds[member] as number) <= 0) break;
      order[place--] = before;
      isSorted = false;
    }
    order[place] = member;
  }
  if (isSorted) return;
  if (count > FEW_MEMBERS)
    order.sort((one, other) => compareKeys(form, bounds[one] as number, bounds[other] as number));

  const end = bounds[count] as number;
  let written = end;
  for (const member of order) {
    const from = bounds[member] as number;
    const to = bounds[member + 1] as number;
    form.copyWithin(written, from, to);
    written += to - from;
  }
  form.copyWithin(bounds[0] as number, end, written);
}

function compareKeys(form: Buffer, one: number, other: number): number {
  for (let offset = 1, isEscaped = false; ; offset++) {
    const byte = form[one + offset] as number;
    const difference = byte - (form[other + offset] as number);
    if (difference !== 0 || (byte === QUOTE && !isEscaped)) return difference;
    isEscaped = byte === BACKSLASH && !isEscaped;
  }
}

function at(text: Buffer, index: number): number {
  return index < text.length ? (text[index] as number) : END;
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= ZERO + 9;
}

function expect(isValid: boolean): void {
  if (!isValid) throw new SyntaxError("The text is not JSON.");
}
