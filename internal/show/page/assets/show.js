// A saved page carries its show with it.
new Player().load(JSON.parse($("data").textContent));
