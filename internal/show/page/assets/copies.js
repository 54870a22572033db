// A message that is routed to several queues has a copy in each, with a story and headers of its own.
// A copy is known by its path, the queue that it went to at each such routing, which holds from one live picture to the next.

/** @typedef {string[]} Path */

class Copy {
  /**
   * A path that ends before a further routing to several queues goes on to the first of them.
   * @param {Scene.Run} run
   * @param {number} number of the message
   * @param {Path} path
   */
  constructor(run, number, path) {
    this.run = run;
    /** @type {Scene.Story} */
    this.story = run.stories[number] ?? { chapters: [], partial: true };
    /** @type {Path[]} by the index of a copy */
    this.paths = [[]];
    const copies = this.story.copies ?? [], parents = new Set(copies.map(copy => copy.from));
    for (const { queue, from } of copies.slice(1)) this.paths.push([...this.paths[from], queue]);
    const ends = this.paths.filter((_, i) => !parents.has(i));
    this.path = ends.find(end => startsWith(end, path)) ?? path;
    this.others = ends.filter(end => end !== this.path);
    this.visits = Map.groupBy(copies.flatMap(({ visits = [] }, i) => visits.map(visit => ({ ...visit, path: this.paths[i] }))), visit => visit.queue);
    this.chapters = this.story.chapters.filter(chapter => startsWith(this.path, this.paths[chapter.copy ?? 0]));
  }

  /**
   * pathTo finds the copy that is in a queue as that version. The deaths tell apart those that meet in one queue.
   * @param {Scene.Message} m
   * @param {string} queue
   * @returns {Path}
   */
  pathTo(m, queue) {
    const { copies, partial } = this.story;
    if (!copies && !partial) return [];
    const there = this.visits.get(queue) ?? [];
    /** @param {string} name */
    const alike = name => there.findLast(visit => fieldOf(this.run.messages[visit.m].headers, name) === fieldOf(m.headers, name));
    return (alike("x-death") ?? alike("x-first-death-queue") ?? there[0])?.path ?? [queue];
  }

  /**
   * held lists the versions of this copy that the boxes have.
   * @param {number} number
   * @param {Scene.State[]} states
   * @param {(chip: Scene.Chip) => boolean} counts
   */
  held(number, states, counts) {
    return states.flatMap(state => chipsOf(state).filter(counts).map(chip => this.run.messages[chip.m])
      .filter(m => m.number === number && startsWith(this.path, this.pathTo(m, queueOf(this.run, state.node)))));
  }
}

/**
 * toldOf returns the copy that a line of a story tells of, for the inspector to open.
 * @param {Scene.Run} run
 * @param {Scene.Chapter} chapter
 * @returns {Opened}
 */
function toldOf(run, { m, copy = 0 }) {
  return { m: run.messages[m], path: new Copy(run, run.messages[m].number, []).paths[copy] };
}

/** @type {(path: Path, start: Path) => boolean} */
const startsWith = (path, start) => start.every((queue, i) => queue === path[i]);
/** @type {(fields: Scene.Field[] | undefined, name: string) => string | undefined} */
const fieldOf = (fields, name) => fields?.find(f => f.name === name)?.value;
/** @param {Scene.State} state */
const chipsOf = state => [...state.head ?? [], ...state.middle ?? [], ...state.tail ?? []];

/**
 * queueOf names the queue that a node is or belongs to, and is "" for the publisher's trays.
 * @param {Scene.Run} run
 * @param {number} id
 */
function queueOf({ nodes }, id) {
  return [nodes[id], nodes[nodes[id].owner]].find(node => node.kind === "queue")?.name ?? "";
}
