/// <reference types="node" />

export interface Options {
  /** Flags of `rabbitsim serve`, such as `["--definitions", "definitions.json"]`. */
  args?: readonly string[];
  /** More variables to set: a `NAME` for the AMQP URL, or such as `NAME={host}:{port}`. */
  env?: readonly string[];
}

/** A message's properties, named as in RabbitMQ's HTTP API. */
export interface Properties {
  content_type?: string;
  content_encoding?: string;
  headers?: Record<string, unknown>;
  delivery_mode?: number;
  priority?: number;
  correlation_id?: string;
  reply_to?: string;
  expiration?: string;
  message_id?: string;
  timestamp?: number;
  type?: string;
  user_id?: string;
  app_id?: string;
  cluster_id?: string;
}

/** A message in a queue. */
export interface Message {
  body: Buffer;
  exchange: string;
  routingKey: string;
  redelivered: boolean;
  properties: Properties;
}

/** A fault in flight. A field that is left out matches any point. */
export interface Fault {
  kind: string;
  at?: string;
  after?: boolean;
  nth?: number;
  times?: number;
  /** How long a timed fault lasts: milliseconds, or such as `"2s"`. */
  for?: number | string;
  vhost?: string;
  queue?: string;
  exchange?: string;
  connection?: string;
  app?: string;
  effect?: string;
}

/** A running broker. A refusal rejects with an `Error` whose `status` is that of HTTP. */
export interface Broker {
  /** The URL for AMQP clients. */
  readonly url: string;
  readonly httpUrl: string;
  /** The virtual host in `url`. */
  readonly vhost: string;
  /** A folder that goes when the broker does. */
  readonly dir: string;
  /** Whether this is a run of `rabbitsim explore`. */
  readonly exploring: boolean;
  /** Publishes a message, and rejects if no queue takes it. */
  publish(exchange: string, routingKey: string, body: string | Uint8Array, properties?: Properties): Promise<void>;
  /** Returns the queue's ready messages in order, and leaves them as they are. */
  peek(queue: string): Promise<Message[]>;
  /** Moves the broker's clock on, by milliseconds or by such as `"90s"`. */
  advance(by: number | string): Promise<void>;
  /** Waits until the applications have nothing more to do, and moves the clock through retry delays. */
  awaitIdle(): Promise<void>;
  /** Arms a fault, such as `{ kind: "cut", at: "confirm", queue: "orders" }`. */
  inject(fault: Fault): Promise<void>;
  /** Records an effect of the test's own process. See the function {@link effect}. */
  effect(name: string, key?: string): Promise<void>;
  /** Puts the broker back as it started. In a search it does nothing, as each run has a new broker. */
  reset(): Promise<void>;
  /** Calls any route of the HTTP API, and returns its JSON, or undefined if the reply is empty. */
  request<Reply = unknown>(method: string, path: string, body?: object): Promise<Reply>;
  /** Puts the variables back, and stops the broker unless it is a search's. */
  stop(): Promise<void>;
}

/**
 * Starts a broker on a manual clock. Under `rabbitsim explore` it gives the run's broker.
 * Until that is stopped, `process.env` has AMQP_URL, RABBITSIM_URL, RABBITSIM_DIR and those of `options.env`.
 */
export function start(options?: Options): Promise<Broker>;

/**
 * Records that this process does something to the world, such as a charge, at the broker of RABBITSIM_URL.
 * Calls with the same name and key are one effect; with no key each call counts.
 * It rejects, with the `status` 503, if a fault fails the effect.
 */
export function effect(name: string, key?: string): Promise<void>;

/** Returns RABBITSIM_BIN, or else the binary that was installed with this package, or else the one on PATH. */
export function findBinary(): string;
