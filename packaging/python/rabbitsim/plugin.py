"""The pytest plugin: one broker for the session, and the fixture `rabbitsim`."""

from __future__ import annotations

from contextlib import ExitStack

import pytest

from . import Broker, Error, start

_BROKER = pytest.StashKey[Broker]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("rabbitsim_env", "variables to set: NAME for the AMQP URL, or such as NAME={port}", type="args")
    parser.addini("rabbitsim_args", "flags for rabbitsim serve, such as --definitions FILE", type="args")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Starts the broker before any conftest.py, or Django's settings, can read its URL."""
    _start(early_config)


def pytest_configure(config: pytest.Config) -> None:
    """Starts it if a conftest.py has loaded the plugin, which is too late for the hook above."""
    if _BROKER not in config.stash:
        _start(config)


def _start(config: pytest.Config) -> None:
    stack = ExitStack()
    config.add_cleanup(stack.close)
    try:
        broker = start(args=config.getini("rabbitsim_args"), env=config.getini("rabbitsim_env"), cwd=config.rootpath)
        config.stash[_BROKER] = stack.enter_context(broker)
    except Error as error:
        raise pytest.UsageError(str(error)) from error


@pytest.fixture
def rabbitsim(pytestconfig: pytest.Config) -> Broker:
    """The simulated broker, put back as it started. Under `rabbitsim explore` it is the run's broker."""
    broker = pytestconfig.stash[_BROKER]
    broker.reset()
    return broker
