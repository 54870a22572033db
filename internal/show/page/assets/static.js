// The editor of the static playground, in which a worker plays the scenarios.

class Simulator {
  /** @type {Worker | null} */
  worker = null;
  /** @type {Promise<unknown>} */
  turn = Promise.resolve();
  requests = 0;

  /** @param {number} maxSeconds */
  constructor(maxSeconds) {
    this.maxSeconds = maxSeconds;
  }

  /**
   * Runs take turns, and one that is overtaken while it waits is not played.
   * @type {Runner}
   */
  run = (name, source) => {
    const request = ++this.requests;
    const answer = this.turn.then(() => request === this.requests ? this.play(name, source) : { cause: "a later run took its place" });
    this.turn = answer;
    return answer;
  };

  /**
   * Nothing can interrupt WebAssembly, so a run that takes too long costs the worker its life.
   * @param {string} name
   * @param {string} source
   * @returns {Promise<Answer>}
   */
  play(name, source) {
    if (location.protocol === "file:") return Promise.resolve({ cause: "A browser runs the playground only from a web server. Serve this folder with any static one." });
    const worker = this.worker ??= new Worker("worker.js");
    return new Promise(answer => {
      let timer = 0;
      /** @param {string} cause */
      const fail = cause => {
        clearTimeout(timer);
        worker.terminate();
        this.worker = null;
        answer({ cause });
      };
      worker.onerror = () => fail("The simulator could not be loaded: worker.js is missing or broken.");
      /** @param {MessageEvent<{started?: true, failure?: string, answer?: Answer}>} e */
      worker.onmessage = ({ data }) => {
        clearTimeout(timer);
        if (data.started) timer = setTimeout(fail, this.maxSeconds * 1000, `a run may take at most ${this.maxSeconds}s`);
        else if (data.answer) answer(data.answer);
        else fail(data.failure ?? "The simulator has stopped: the run needs more memory than this browser gives it.");
      };
      worker.postMessage({ name, source });
    });
  }
}

/** @type {EditorData} */
const offered = dataOf(document);
new Editor(offered, new Simulator(offered.maxSeconds).run);
