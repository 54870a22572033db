// A saved page carries its show with it, and may name the run to open on.
const saved = JSON.parse($("data").textContent);
new Player().load(saved, saved.runs[$("data").dataset.run]);
