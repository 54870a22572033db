"""Finds the binary, and starts a broker."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ._broker import Broker, Error

# The folder's name tells a process that has inherited our variables, as a worker of pytest-xdist has,
# that it is not in a search. The Node package uses the same name.
_OWN_FOLDER = "rabbitsim-fixture-"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_STANDARD = ["AMQP_URL={url}", "RABBITSIM_URL={http_url}", "RABBITSIM_DIR={dir}"]


def find_binary() -> str:
    """Returns RABBITSIM_BIN, or else the binary that was installed with this package, or else the one on PATH."""
    if named := os.environ.get("RABBITSIM_BIN"):
        return os.path.abspath(shutil.which(named) or named)
    site = Path(__file__).parent.parent
    folders: list[str | Path] = [
        sysconfig.get_path("scripts"),
        *(sysconfig.get_path("scripts", scheme) for scheme in sysconfig.get_scheme_names() if scheme.endswith("_user")),
        site / "bin",  # pip install --target
        *(
            prefix / name for prefix in list(site.parents)[1:3] for name in ("bin", "Scripts")
        ),  # --prefix, uv run --with
    ]
    for folder in folders:
        binary = Path(folder, "rabbitsim.exe" if os.name == "nt" else "rabbitsim")
        if binary.is_file():
            return str(binary)
    if found := shutil.which("rabbitsim"):
        return os.path.abspath(found)
    raise Error("the program rabbitsim is not installed: put it on PATH, or name it in RABBITSIM_BIN")


@contextmanager
def start(*, args: Sequence[str] = (), env: Sequence[str] = (), cwd: Path | None = None) -> Iterator[Broker]:
    """Runs a broker on a manual clock for a `with` block. Under `rabbitsim explore` it gives the run's broker.

    `args` are flags of `rabbitsim serve`, whose files are looked for in `cwd`. The block's environment has AMQP_URL,
    RABBITSIM_URL, RABBITSIM_DIR and each of `env`: a NAME for the AMQP URL, or such as NAME={host}:{port}.
    """
    with ExitStack() as stack:
        broker = _of_search() or stack.enter_context(_serve(args, cwd))
        for name, value in _variables(broker, [*_STANDARD, *env]).items():
            stack.callback(_set, name, os.environ.get(name))
            _set(name, value)
        yield broker


def _of_search() -> Broker | None:
    url, http_url, folder = (os.environ.get(name, "") for name in ("AMQP_URL", "RABBITSIM_URL", "RABBITSIM_DIR"))
    if http_url and folder and not Path(folder).name.startswith(_OWN_FOLDER):
        return Broker(url, http_url, Path(folder), exploring=True)
    return None


@contextmanager
def _serve(args: Sequence[str], cwd: Path | None) -> Iterator[Broker]:
    free = "127.0.0.1:0"
    command = [find_binary(), "serve", "--stop-at-eof", "--clock", "manual", "--amqp", free, "--http", free, *args]
    with tempfile.TemporaryDirectory(prefix=_OWN_FOLDER) as folder, tempfile.TemporaryFile() as errors:
        try:
            server = subprocess.Popen(command, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        except OSError as error:
            raise Error(f"rabbitsim cannot start: {error}") from error
        with server:
            try:
                assert server.stdout
                url, http_url = (server.stdout.readline().decode().strip() for _ in range(2))
                if not http_url.startswith("http"):
                    server.communicate()
                    errors.seek(0)
                    raise Error(f"rabbitsim serve did not start: {errors.read().decode(errors='replace').strip()}")
                yield Broker(url, http_url, Path(folder))
            finally:
                server.terminate()


def _variables(broker: Broker, texts: Sequence[str]) -> dict[str, str]:
    url = urlsplit(broker.url)
    values = {
        "url": broker.url,
        "host": url.hostname,
        "port": url.port,
        "user": unquote(url.username or ""),
        "password": unquote(url.password or ""),
        "vhost": broker.vhost,
        "http_url": broker.http_url,
        "http_port": urlsplit(broker.http_url).port,
        "dir": broker.dir,
    }
    variables: dict[str, str] = {}
    for text in texts:
        name, given, value = text.partition("=")
        value = value if given else "{url}"
        used = set(_PLACEHOLDER.findall(value))
        if not re.fullmatch(r"[A-Za-z_][\w.]*", name) or not used or not used <= values.keys():
            known = ", ".join(f"{{{key}}}" for key in values)
            raise Error(f"{text!r} must be the name of a variable, or NAME=VALUE with some of {known} in the value")
        variables[name] = _PLACEHOLDER.sub(lambda match: str(values[match[1]]), value)
    return variables


def _set(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
