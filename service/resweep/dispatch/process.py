"""Run a dispatcher in a process of its own, on local workers or on a cluster."""

import gc
import logging
import signal
import sys
from collections.abc import Callable, Container
from contextlib import closing

from resweep.dispatch.dispatcher import Dispatcher
from resweep.dispatch.link import Link
from resweep.settings import Settings
from resweep.store.database import open_database, wait_for_server
from resweep.store.errors import StoreError
from resweep_core.discovery import load_plugins
from resweep_core.errors import InputError

logger = logging.getLogger("resweep.dispatch")

_REBOOT_SECONDS = 600


def dispatch_until_sigterm(
    settings: Settings,
    link: Link,
    on_ready: Callable[[Dispatcher], None],
    only: Container[str] | None = None,
) -> None:
    load_plugins()
    wait_for_server(settings.database_url)
    with closing(open_database(settings.prepare_database_url())) as database:
        absence = _REBOOT_SECONDS if settings.ray_address else 0
        dispatcher = Dispatcher(database, link, settings.job_timeout, absence, only)
        signal.signal(signal.SIGTERM, lambda *_: dispatcher.stop())
        # A large stage holds millions of objects, which the collector would walk again and again.
        gc.freeze()
        gc.set_threshold(50_000)
        # The main loop must get its turn quickly while another thread decides.
        sys.setswitchinterval(0.001)
        on_ready(dispatcher)
        logger.info("The dispatcher is running on %s", settings.ray_address or "this machine")
        dispatcher.run()


def log_failure(error: Exception) -> None:
    is_expected = isinstance(error, OSError | StoreError | InputError)
    logger.error("The dispatcher has stopped: %s", error, exc_info=not is_expected)
