// The editor of `rabbitsim play`, whose server plays the scenarios.

/** @type {Runner} */
async function runOnServer(name, source) {
  try {
    const response = await fetch(`run?name=${encodeURIComponent(name)}`, { method: "POST", headers: { "Content-Type": "text/plain; charset=utf-8" }, body: source });
    if (!response.ok) return { cause: await response.text() };
    return response.headers.get("Content-Type") === "application/json" ? await response.json() : { page: await response.text() };
  } catch {
    return { cause: "rabbitsim play does not answer. Is it still running?" };
  }
}

new Editor(dataOf(document), runOnServer);
