// What has changed from one run of the editor to the next.

/**
 * runOf finds a profile's run. Profiles that agree share one, and those that agree with the first are not named.
 * @param {Scene.Show} show
 * @param {string} profile
 */
function runOf(show, profile) {
  return show.runs.find(run => run.profile.split(", ").includes(profile.split(", ")[0])) ?? show.runs[0];
}

/**
 * earlierResults gives, for each run of a show, the results that its steps had in an older one.
 * @param {Scene.Show} old
 * @param {Scene.Show} show
 * @returns {Map<Scene.Run, Results>}
 */
function earlierResults(old, show) {
  const pairs = pairSteps(old, show);
  return new Map(show.runs.map(run => {
    const results = resultsByLine(runOf(old, run.profile));
    return [run, new Map(pairs.map(([was, now]) => [now, results.get(was) ?? []]))];
  }));
}

/**
 * pairSteps finds the steps of an old script in an edited one, as a diff does, and returns pairs of their indexes. A step
 * may also pair with one that has only its verb. Of steps that read the same, it takes the one whose result is the same.
 * @param {Scene.Show} old
 * @param {Scene.Show} show
 */
function pairSteps(old, show) {
  /** @type {Map<string, number>} */
  const ids = new Map();
  /** @param {string} text */
  const id = text => ids.get(text) ?? ids.set(text, ids.size).size - 1;
  /** @param {Scene.Show} show */
  const steps = ({ script, runs }) => {
    const results = resultsByLine(runs[0]);
    return script.flatMap(({ text, note }, index) => note ? [] : [{ index, text: id(text), verb: id(text.replace(/^((\S+: +)?\S+).*/s, "$1")), result: id(String(results.get(index))) }]);
  };
  const was = steps(old), now = steps(show);
  /** @type {(i: number, j: number) => number} */
  const likeness = (i, j) => was[i].verb !== now[j].verb ? -1 : (was[i].text === now[j].text ? 10 : 2) + Number(was[i].result === now[j].result);

  // best[i][j] is the most likeness that the steps from i and from j on can have.
  const best = Array.from({ length: was.length + 1 }, () => new Int32Array(now.length + 1));
  for (let i = was.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) best[i][j] = Math.max(best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + likeness(i, j));
  }
  const pairs = [];
  for (let i = 0, j = 0; i < was.length && j < now.length;) {
    if (best[i][j] === best[i + 1][j + 1] + likeness(i, j)) pairs.push([was[i++].index, now[j++].index]);
    else if (best[i][j] === best[i + 1][j]) i++;
    else j++;
  }
  return pairs;
}

/**
 * landing picks the step to show after a run: a new error or warning, or else the first surprise, or else the last.
 * @param {Player} player
 * @param {Scene.Show} [old]
 */
function landing({ show, run, before, words: { results, differences, remarks } }, old) {
  /** @param {Scene.Remark} remark */
  const gist = remark => remark.text.replace(/on line \d+/, "");
  const known = new Set(old && runOf(old, run.profile).remarks?.map(gist));
  /** @param {(line: number) => boolean | undefined} test */
  const first = test => show.script.findIndex((_, i) => test(i));
  return [
    first(i => results.get(i)?.some(r => r.startsWith("error ") && !before.get(run)?.get(i)?.includes(r))),
    first(i => remarks.get(i)?.some(remark => remark.kind === "warning" && !known.has(gist(remark)))),
    first(i => remarks.get(i)?.some(remark => remark.kind === "expected")),
    first(i => differences[i].some(d => /(^|, )before: /.test(d))),
    first(i => remarks.has(i)),
  ].find(i => i >= 0) ?? show.script.findLastIndex(line => !line.note);
}
