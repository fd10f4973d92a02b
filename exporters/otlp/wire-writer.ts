const [VARINT, FIXED_64, LENGTH_DELIMITED, FIXED_32] = [0, 1, 2, 5];
const BLOCK_BYTES = 64 * 1024;
/** Room for a tag with a length or a number. */
const FIELD_BYTES = 16;
/** Up to here, a loop copies ASCII faster than a call into Node does. The length also fits one byte. */
const SHORT_CHARS = 100;

/** Writes protobuf's fields. Messages share blocks of memory, because a buffer for each costs more than its encoding. */
export class WireWriter {
  #block = Buffer.alloc(0);
  #view = new DataView(this.#block.buffer, 0, 0);
  /** Where the message that is being written starts in the block. */
  #start = 0;
  #at = 0;
  #end = 0;

  /** All that was written since the last call. Later writes leave it as it is. */
  finish(): Uint8Array {
    const message = new Uint8Array(this.#view.buffer, this.#start, this.#at - this.#start);
    this.#start = this.#at;
    return message;
  }

  /** Starts a nested message, and gives what `close` needs to end it. */
  open(field: number): number {
    this.#tag(field, LENGTH_DELIMITED);
    return ++this.#at - this.#start;
  }

  close(opened: number): void {
    const length = this.#at - this.#start - opened;
    if (length < 0x80) {
      this.#block[this.#start + opened - 1] = length;
      return;
    }
    this.#reserve(FIELD_BYTES);
    const body = this.#start + opened;
    this.#block.copyWithin(body + Math.floor((31 - Math.clz32(length)) / 7), body, this.#at);
    this.#at = body - 1;
    this.#varint(length);
    this.#at += length;
  }

  /** The start of a field whose `length` bytes follow. */
  header(field: number, length: number): void {
    this.#tag(field, LENGTH_DELIMITED);
    this.#varint(length);
  }

  string(field: number, text: string): void {
    if (field < 16 && text.length <= SHORT_CHARS && this.#shortAscii(field, text)) return;
    const length = Buffer.byteLength(text);
    this.header(field, length);
    this.#reserve(length);
    this.#at += this.#block.write(text, this.#at, length);
  }

  bytes(field: number, bytes: Uint8Array): void {
    this.header(field, bytes.length);
    this.#reserve(bytes.length);
    this.#block.set(bytes, this.#at);
    this.#at += bytes.length;
  }

  hex(field: number, digits: string): void {
    const opened = this.open(field);
    this.#reserve(digits.length);
    this.#at += this.#block.write(digits, this.#at, "hex");
    this.close(opened);
  }

  uint32(field: number, value: number): void {
    if (value >>> 0 !== value) throw new RangeError("not an unsigned 32-bit integer");
    this.#tag(field, VARINT);
    this.#varint(value);
  }

  int64(field: number, value: bigint): void {
    this.#tag(field, VARINT);
    let rest = BigInt.asUintN(64, value);
    for (; rest > 0x7fn; rest >>= 7n) this.#block[this.#at++] = Number(rest & 0x7fn) | 0x80;
    this.#block[this.#at++] = Number(rest);
  }

  fixed32(field: number, value: number): void {
    this.#tag(field, FIXED_32);
    this.#view.setUint32(this.#at, value, true);
    this.#at += 4;
  }

  fixed64(field: number, value: bigint): void {
    this.#tag(field, FIXED_64);
    this.#view.setBigUint64(this.#at, value, true);
    this.#at += 8;
  }

  double(field: number, value: number): void {
    this.#tag(field, FIXED_64);
    this.#view.setFloat64(this.#at, value, true);
    this.#at += 8;
  }

  /** For a field under 16, whose tag fits one byte. Writes nothing, and gives false, for text that is not all ASCII. */
  #shortAscii(field: number, text: string): boolean {
    const { length } = text;
    this.#reserve(FIELD_BYTES + length);
    const block = this.#block;
    const at = this.#at + 2;
    block[at - 2] = (field << 3) | LENGTH_DELIMITED;
    block[at - 1] = length;
    let bits = 0;
    for (let index = 0; index < length; index++) {
      const code = text.charCodeAt(index);
      block[at + index] = code;
      bits |= code;
    }
    if (bits < 0x80) this.#at = at + length;
    return bits < 0x80;
  }

  #tag(field: number, type: number): void {
    this.#reserve(FIELD_BYTES);
    this.#varint((field << 3) | type);
  }

  #varint(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) this.#block[this.#at++] = (rest & 0x7f) | 0x80;
    this.#block[this.#at++] = rest;
  }

  #reserve(bytes: number): void {
    if (this.#at + bytes > this.#end) this.#moveToNewBlock(bytes);
  }

  #moveToNewBlock(bytes: number): void {
    const written = this.#block.subarray(this.#start, this.#at);
    this.#block = Buffer.alloc(Math.max(BLOCK_BYTES, 2 * written.length + bytes));
    this.#view = new DataView(this.#block.buffer);
    this.#block.set(written);
    this.#start = 0;
    this.#end = this.#block.length;
    this.#at = written.length;
  }
}
