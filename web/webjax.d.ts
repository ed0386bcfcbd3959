// The types of webjax.js. docs/embedding.md is the manual.

export type DeviceName = "webgpu" | "wasm" | "numpy";

export interface Device {
  name: string;
  /** The adapter, or what else the device runs on. */
  kind: string;
}

export interface Progress {
  /** Bytes, of all the files asked for so far. */
  loaded: number;
  total: number;
  stage: "download" | "start" | "ready";
}

export interface OutputText {
  stream: "stdout" | "stderr";
  /** Any part of the stream: less than a line, or many. */
  text: string;
}

export interface StartOptions {
  /** The default is the best one here. A named device that is not there is an error. */
  device?: DeviceName | null;
  /** Runs Python in an opaque origin, out of reach of the page's storage. */
  sandbox?: boolean;
  packages?: string[];
  /** Also called for later downloads, and for restarts. */
  onProgress?: (progress: Progress) => void;
  /** Gets the text that no run has a place for. The default is the console. */
  onOutput?: (output: OutputText) => void;
  /** Gives up starting. It has no effect once `start` has resolved. */
  signal?: AbortSignal;
}

export interface RunOptions {
  /** The code's name in tracebacks. The default is "main.py". */
  filename?: string;
  /** Is emptied, and then shows the run's text and displays. */
  output?: HTMLElement | null;
  onOutput?: (output: OutputText) => void;
  /** Gets each display message. Python can put anything in one. */
  onMessage?: (message: any) => void;
  /** Starts from an empty namespace. */
  fresh?: boolean;
  /** Prints the last expression's value, as a notebook does, instead of returning it. */
  echo?: boolean;
}

interface ArraysOf {
  bool: Uint8Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  float16: Float16Array;
  bfloat16: Float32Array;
  float32: Float32Array;
  float64: Float64Array;
  /** Real and imaginary parts take turns. */
  complex64: Float32Array;
  complex128: Float64Array;
}

export type DType = keyof ArraysOf;
export type TypedArray = ArraysOf[DType];

/** An array of any rank, in row-major order. */
export type NDArray<D extends DType = DType> = { [K in D]: { data: ArraysOf[K]; shape: number[]; dtype: K } }[D];

type Scalar = null | boolean | number | bigint | string;

export type Argument =
  | Scalar
  | undefined
  | TypedArray
  | Uint8ClampedArray
  | ArrayBuffer
  | DataView
  | ImageData
  | { data: TypedArray | Uint8ClampedArray; shape: readonly number[]; dtype?: DType }
  | readonly Argument[]
  | ReadonlyMap<Argument, Argument>
  | { readonly [key: string]: Argument };

export type Value = Scalar | TypedArray | NDArray | Value[] | Map<Value, Value> | { [key: string]: Value };

/** One Python. Runs, calls and installs take turns, in the order in which they were asked for. */
export interface Runtime extends EventTarget {
  readonly device: Device;
  /** The working folder. When Python changes a file, the runtime gets a `filechange` event with its name as `detail`. */
  readonly files: ReadonlyMap<string, Blob>;
  /** Gives the value of the code's last expression, or undefined if JavaScript has nothing like it. */
  run<T = Value | undefined>(code: string, options?: RunOptions): Promise<T>;
  /** `name` is "function", "object.method" or "module:function". Arrays arrive as numpy arrays. */
  call<T = Value>(name: string, ...args: Argument[]): Promise<T>;
  /** Names are relative to the working folder. */
  writeFile(name: string, content: string | Blob | ArrayBuffer | ArrayBufferView): Promise<void>;
  readFile(name: string): Promise<Uint8Array<ArrayBuffer>>;
  install(...requirements: string[]): Promise<void>;
  /** Ends all work. If Python does not respond it is restarted, and the runtime gets a `restart` event. */
  stop(): Promise<void>;
  dispose(): void;
}

export function start(options?: StartOptions): Promise<Runtime>;

/** An exception that Python code did not catch. */
export class PythonError extends Error {
  private constructor();
  /** The exception's class, such as "ValueError". */
  readonly type: string;
  readonly traceback: string;
  /** The innermost line of the traceback that is in the latest run's file. */
  readonly line: number | null;
}

/** `stop()` or `dispose()` ended the work. */
export class StoppedError extends Error {
  private constructor();
  /** Whether Python had to be restarted, and has lost its variables. */
  readonly restarted: boolean;
}

/** Python could not start, crashed, or is gone. */
export class WebjaxError extends Error {}

export type CellState = "idle" | "queued" | "loading" | "running" | "done" | "error" | "stopped";

export interface WebjaxCell extends HTMLElement {
  code: string;
  readonly state: CellState;
  /** Runs the cells above that have not run, and then this one. Says whether it ran to its end. */
  run(): Promise<boolean>;
  stop(): Promise<void>;
  /** The runtime that all cells share, started if need be. */
  getRuntime(): Promise<Runtime>;
}

declare global {
  interface HTMLElementTagNameMap {
    "webjax-cell": WebjaxCell;
  }

  interface GlobalEventHandlersEventMap {
    "webjax-run": CustomEvent<null>;
    "webjax-output": CustomEvent<OutputText>;
    "webjax-done": CustomEvent<null>;
    "webjax-error": CustomEvent<Error>;
    "webjax-stop": CustomEvent<null>;
  }
}
