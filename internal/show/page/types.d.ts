// What the scripts in assets are given. Scene follows the Go package scene, and the rest page.go and the route sim/picture.

declare namespace Scene {
  interface Show { title: string; intro?: string; setup?: Line[]; script: Line[]; runs: Run[] }
  interface Line { number?: number; text: string; note?: boolean }
  interface Run {
    profile: string; writtenFor?: string; nodes: Node[]; frames: Frame[]; messages: Message[];
    stories: Record<number, Story | undefined>; untold?: number;
    found?: number[]; foundQueues?: string[]; notice?: string; remarks?: Remark[];
  }
  interface Remark { line: number; kind: string; text: string }
  type Kind = "publisher" | "exchange" | "queue" | "consumer" | "held" | "refused" | "removed" | "lost";
  interface Node { kind: Kind; name: string; owner: number; prior?: boolean }
  interface Frame { line: number; time: number; events?: Event[]; results?: string[]; states?: State[] }
  interface State {
    node: number; gone?: boolean; detail?: string; settings?: Setting[]; facts?: Field[]; links?: Link[];
    count?: number; unacked?: number; bytes?: number; maxCount?: number; maxBytes?: number; expiresAt?: number;
    head?: Chip[]; middle?: Chip[]; tail?: Chip[];
  }
  interface Setting { name: string; value: string; source?: string; minor?: boolean }
  interface Link { to: number; label?: string; dead?: boolean }
  interface Chip { m: number; due?: number; offset?: number; segment?: number; done?: boolean }
  interface Message { number: number; label: string; body: string; size: number; priority?: number; properties?: Field[]; headers?: Field[] }
  interface Field { name: string; value: string }
  type Tone = "routine" | "plain" | "notable" | "loss";
  interface Event { time: number; text: string; tone: Tone; more?: string; fanout?: string; summed?: boolean; queue?: string; m: number; path?: number[] }
  interface Story { chapters: Chapter[]; partial?: boolean; copyOf?: number; copies?: Copy[] }
  interface Copy { queue: string; from: number; visits?: { queue: string; m: number }[] }
  interface Chapter { frame: number; time: number; text: string; tone: Tone; m: number; copy?: number }
}

interface Lesson { name: string; source: string }
interface EditorData { lessons: Lesson[]; help: { title: string; lines: string[] }[]; maxText: number; maxSeconds: number }
interface Mistake { line?: number; cause: string }
type Answer = { page: string } | Mistake;
/** Plays a scenario, on a server or in a worker. It never rejects. */
type Runner = (name: string, source: string) => Promise<Answer>;

interface Picture { life: string; vhost: string; vhosts: { name: string; lost: number }[]; lost: number; faults?: string[]; manual: boolean; run: Scene.Run }
interface Warning { code: string; vhost: string; cause: string; fix: string }
interface ArmedFault { kind: string; at: string; struck: boolean; what: string }

/** The elements of page.html that are more than an HTMLElement. */
interface Elements {
  source: HTMLTextAreaElement; search: HTMLInputElement; slider: HTMLInputElement; by: HTMLInputElement; address: HTMLInputElement;
  lessons: HTMLSelectElement; vhosts: HTMLSelectElement; fault: HTMLSelectElement; help: HTMLDetailsElement;
}

/** In the worker: Go's wasm_exec.js, and the function that the simulator defines. */
declare class Go { importObject: WebAssembly.Imports; run(instance: WebAssembly.Instance): Promise<void> }
declare function play(name: string, source: string): Answer | undefined;
