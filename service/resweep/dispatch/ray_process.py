"""The process of a dispatcher on a Ray cluster, as `resweep.cluster` starts it."""

import logging
import os
import sys
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from threading import Thread

from resweep.cluster import SETTINGS_VARIABLE
from resweep.dispatch.own_sweeps import ListedSweeps
from resweep.logs import configure_logging
from resweep.settings import Settings
from resweep_workers.cluster.launch import ray_variables
from resweep_workers.cluster.reaper import READY_FILE


def main(settings: Settings, scratch: Path, own_sweeps: str) -> None:
    assert settings.ray_address
    # PostgreSQL's client finds passwords and certificates by these. Ray's processes must not.
    withheld = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PG")}
    withheld["HOME"] = str(Path.home())
    os.environ.update(ray_variables(scratch, os.environ["RAY_AUTH_TOKEN"]))
    import ray

    from resweep_workers.cluster import node

    # Ray mostly waits while it starts, so everything else is imported meanwhile.
    loader = Thread(target=import_module, args=["resweep.dispatch.process"])
    loader.start()
    # Ray's driver needs a node on its machine. One without CPUs lets the dispatcher run anywhere.
    own = node.join(scratch, 0, settings.memory, settings.ray_address, settings.node_address)
    # Ray puts this folder first on every worker's path, where a user's files would hide modules.
    with chdir("/"):
        ray.init(
            own.gcs_address,
            logging_level=logging.ERROR,
            log_to_driver=False,
            _node_ip_address=own.node_ip_address,
            _temp_dir=str(scratch / "ray"),
        )
    Thread(target=node.exit_with, args=[own], daemon=True).start()
    os.environ.update(withheld)
    loader.join()
    from resweep.dispatch.process import dispatch_until_sigterm
    from resweep.dispatch.ray_link import RayLink

    only = ListedSweeps(Path(own_sweeps)) if own_sweeps else None
    dispatch_until_sigterm(settings, RayLink(), lambda _: (scratch / READY_FILE).touch(), only)


if __name__ == "__main__":
    given = Settings.model_validate_json(os.environ.pop(SETTINGS_VARIABLE))
    configure_logging(given.log_level)
    try:
        main(given, Path(sys.argv[1]), sys.argv[2])
    except Exception as error:
        from resweep.dispatch.process import log_failure

        log_failure(error)
        os._exit(1)
    os._exit(0)  # The reaper ends Ray's processes, far sooner than Ray itself would.
