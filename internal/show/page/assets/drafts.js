// Drafts keeps edits in the browser, under the name of their lesson. All tabs share that storage, so where
// two have edited one lesson, one's text moves to a name of its own, such as "ttl~2". Neither is lost.

class Drafts {
  // Several playgrounds may share a host.
  prefix = new URL(".", location.href).pathname.slice(1);
  /**
   * What was typed in this tab, also before a reload, and what the shared storage had just then.
   * @type {Map<string, {text: string, shared: string | null}>}
   */
  own = new Map(JSON.parse(attempt(() => sessionStorage.getItem(`${this.prefix}drafts`)) ?? "[]"));
  /** @type {string | null} what the shared storage had when the open entry was read or kept */
  seen = null;

  /** @param {(name: string, moved: string) => void} onMove */
  constructor(onMove) {
    addEventListener("storage", () => {
      for (const name of [...this.own.keys()]) {
        const moved = this.rescue(name);
        if (moved !== name) onMove(name, moved);
      }
    });
  }

  /** @param {string} name */
  shared(name) {
    return attempt(() => localStorage.getItem(this.prefix + name));
  }

  /**
   * copiesOf lists the names that edits of a lesson have moved to.
   * @param {string} lesson
   */
  copiesOf(lesson) {
    const keys = attempt(() => Object.keys(localStorage)) ?? [];
    return keys.filter(key => key.startsWith(`${this.prefix}${lesson}~`)).map(key => key.slice(this.prefix.length)).sort();
  }

  /**
   * read returns the edited text of an entry, if it has one.
   * @param {string} name
   */
  read(name) {
    this.seen = this.shared(name);
    return this.own.get(name)?.text ?? this.seen;
  }

  /**
   * keep stores the open entry's text, or null for none, and returns the name that the entry has from now on.
   * @param {string} name
   * @param {string | null} text
   */
  keep(name, text) {
    const kept = this.shared(name) === this.seen ? name : this.freeName(name);
    this.own.delete(name);
    this.write(kept, text);
    this.seen = this.shared(kept);
    return kept;
  }

  /**
   * rescue moves this tab's text if another tab has overwritten it, and returns its name.
   * @param {string} name
   */
  rescue(name) {
    const own = this.own.get(name);
    if (!own || own.shared === this.shared(name)) return name;
    const moved = this.freeName(name);
    this.own.delete(name);
    this.write(moved, own.text);
    return moved;
  }

  /** @param {string} name */
  freeName(name) {
    let n = 2;
    while (this.shared(`${lessonOf(name)}~${n}`) !== null) n++;
    return `${lessonOf(name)}~${n}`;
  }

  /**
   * @param {string} name
   * @param {string | null} text
   */
  write(name, text) {
    attempt(() => text === null ? localStorage.removeItem(this.prefix + name) : localStorage.setItem(this.prefix + name, text));
    if (text !== null) this.own.set(name, { text, shared: this.shared(name) });
    attempt(() => sessionStorage.setItem(`${this.prefix}drafts`, JSON.stringify([...this.own])));
  }
}

/** @param {string} name */
const lessonOf = name => name.replace(/~\d+$/, "");

/**
 * attempt uses the browser's storage, which may be switched off or full.
 * @template T
 * @param {() => T} use
 */
function attempt(use) {
  try {
    return use();
  } catch {
    return null;
  }
}
