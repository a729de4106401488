const SMALLEST_BLOCK = 8192;
/** Each block is one more write for every request, so a short list doubles. A long one grows by a quarter. */
const LARGEST_DOUBLING = 128 * 1024;

interface Block {
  buffer: Buffer;
  /** Where in the list it starts, and how much of it is filled. */
  start: number;
  used: number;
}

/** Bytes in a few blocks. None is ever moved or overwritten, since a request that is being sent may hold it. */
export class ByteList {
  readonly #blocks: Block[] = [];

  get length(): number {
    const last = this.#blocks.at(-1);
    return last ? last.start + last.used : 0;
  }

  append(text: string): void {
    const size = Buffer.byteLength(text);
    let block = this.#blocks.at(-1);
    if (!block || block.used + size > block.buffer.length) {
      const start = this.length;
      const room = Math.max(size, SMALLEST_BLOCK, Math.min(start, LARGEST_DOUBLING), start >> 2);
      block = { buffer: Buffer.allocUnsafeSlow(room), start, used: 0 };
      this.#blocks.push(block);
    }
    block.used += block.buffer.write(text, block.used);
  }

  /** The block that is cut takes no more bytes. */
  truncate(length: number): void {
    while ((this.#blocks.at(-1)?.start ?? -1) >= length) this.#blocks.pop();
    const last = this.#blocks.at(-1);
    if (!last || length >= this.length) return;
    last.used = length - last.start;
    last.buffer = last.buffer.subarray(0, last.used);
  }

  slice(from: number, to: number): Uint8Array[] {
    const pieces: Uint8Array[] = [];
    for (const { buffer, start, used } of this.#blocks) {
      if (start >= to || start + used <= from) continue;
      pieces.push(buffer.subarray(Math.max(from - start, 0), Math.min(to - start, used)));
    }
    return pieces;
  }
}
