"""The dispatcher's process, as `resweep.parts` starts it."""

import gc
import logging
import os
import signal
import sys
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any

from resweep.logs import configure_logging
from resweep.parts import SETTINGS_VARIABLE
from resweep.settings import Settings
from resweep_workers import launch
from resweep_workers.keeper import READY_FILE

logger = logging.getLogger("resweep.dispatch")

_REBOOT_SECONDS = 600


def main(settings: Settings, scratch: Path) -> None:
    # PostgreSQL's client finds passwords and certificates by these. Ray's processes must not.
    withheld = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PG")}
    withheld["HOME"] = str(Path.home())
    os.environ.update(launch.ray_variables(scratch, os.environ["RAY_AUTH_TOKEN"]))
    import ray

    from resweep_workers import node

    # Ray mostly waits while it starts, which is time enough to load everything else.
    loader = Thread(target=import_module, args=["resweep.dispatch.dispatcher"])
    loader.start()
    if settings.ray_address is None:
        node.leave_out_helpers()
        _connect(
            scratch,
            address="local",
            num_cpus=settings.cpus or node.usable_cpus(),
            num_gpus=0,
            include_dashboard=False,
            object_store_memory=launch.object_store_bytes(),
        )
        own = ray._private.worker._global_node
    else:
        # A driver must sit beside a node. One without CPUs lets the dispatcher run anywhere.
        own = node.join(scratch, 0, settings.ray_address, settings.node_address)
        _connect(scratch, address=own.gcs_address, _node_ip_address=own.node_ip_address)
    Thread(target=node.exit_with, args=[own], daemon=True).start()
    os.environ.update(withheld)
    loader.join()
    _dispatch(settings, scratch)


def _connect(scratch: Path, **options: Any) -> None:
    import ray

    # Ray puts this folder first on every worker's path, where a user's files would hide modules.
    with chdir("/"):
        folder = str(scratch / "ray")
        ray.init(logging_level=logging.ERROR, log_to_driver=False, _temp_dir=folder, **options)


def _dispatch(settings: Settings, scratch: Path) -> None:
    from resweep.dispatch.dispatcher import Dispatcher
    from resweep.dispatch.link import Inbox, Link
    from resweep.store.database import open_database, wait_for_server
    from resweep_workers.messages import BUILD, VERSION

    inbox = Inbox()
    wait_for_server(settings.database_url)
    database = open_database(settings.prepare_database_url())
    # Private workers load this very installation: an edit to it must not set the only node aside.
    absence, version = (0, VERSION) if settings.ray_address is None else (_REBOOT_SECONDS, BUILD)
    dispatcher = Dispatcher(database, Link(inbox, version), inbox, settings.job_timeout, absence)
    signal.signal(signal.SIGTERM, lambda *_: dispatcher.stop())
    # A large stage holds millions of objects, which the collector would walk again and again.
    gc.freeze()
    gc.set_threshold(50_000)
    # The main loop must get its turn quickly while another thread decides.
    sys.setswitchinterval(0.001)
    (scratch / READY_FILE).touch()
    logger.info("The dispatcher is running on %s", settings.ray_address or "this machine")
    try:
        dispatcher.run()
    finally:
        database.close()


if __name__ == "__main__":
    given = Settings.model_validate_json(os.environ.pop(SETTINGS_VARIABLE))
    configure_logging(given.log_level)
    try:
        main(given, Path(sys.argv[1]))
    except Exception as error:
        from resweep.store.errors import StoreError

        is_expected = isinstance(error, OSError | StoreError)
        logger.error("The dispatcher has stopped: %s", error, exc_info=not is_expected)
        os._exit(1)
    os._exit(0)  # The keeper ends Ray's processes, far sooner than Ray itself would.
