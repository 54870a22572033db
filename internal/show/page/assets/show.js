// A saved page carries its show with it, and may name the run to open on.

/** @type {Scene.Show} */
const saved = dataOf(document);
new Player().load(saved, saved.runs[Number($("data").dataset.run)]);
