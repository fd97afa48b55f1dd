"""Commands that run a server, a dispatcher or a node until they are stopped."""

import gc
import time
from contextlib import ExitStack, closing, suppress
from typing import Annotated

from typer import Argument, BadParameter, Option

from resweep.cli import options
from resweep.cli.options import Cpus, DatabaseUrl, Home, RayAddress
from resweep.logs import configure_logging
from resweep.notices import Notices
from resweep.supervisor import Supervised
from resweep_core.errors import InputError


def serve(
    host: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Off loopback, set RESWEEP_TOKEN. [default: 127.0.0.1]"),
    ] = None,
    port: Annotated[
        int | None, Option(metavar="N", help="0 takes a free one. [default: 8642]")
    ] = None,
    cpus: Cpus = None,
    memory: options.Memory = None,
    home: Home = None,
    database_url: DatabaseUrl = None,
    ray_address: RayAddress = None,
    api_only: Annotated[
        bool, Option("--api-only", envvar="RESWEEP_API_ONLY", help="Start no dispatcher.")
    ] = False,
    no_token: Annotated[
        bool, Option("--no-token", help="Let every user of this machine in. On loopback only.")
    ] = False,
    plugin: options.Plugins = None,
) -> None:
    """Serve the API and the dashboard, and run sweeps."""
    from resweep.addresses import is_loopback, listen, url_of
    from resweep.cli.terminal import tell
    from resweep.client.errors import UnavailableError
    from resweep.client.startup import open_store, read_settings, supervisor_errors
    from resweep.dispatch.supervised import supervise_dispatcher

    settings = read_settings(
        host=host,
        port=port,
        cpus=cpus,
        memory=memory,
        home=home,
        database_url=database_url,
        ray_address=ray_address,
    )
    if not is_loopback(settings.host) and (no_token or not settings.token):
        remedy = "leave out --no-token, and " * no_token + "set RESWEEP_TOKEN to a secret"
        raise InputError(f"other machines can reach {settings.host!r}: {remedy}")
    token = None if no_token else settings.prepare_token()
    # A browser never sends a fragment. RESWEEP_TOKEN is not printed, since services keep logs.
    sign_in = f"/#token={token}" if token and not settings.token else ""
    configure_logging(settings.log_level)
    with suppress(KeyboardInterrupt), ExitStack() as stack, supervisor_errors():
        try:
            listener = stack.enter_context(listen(settings.host, settings.port))
        except OSError as error:
            cause = error.strerror or error
            raise UnavailableError(f"cannot listen: {cause}; see --port and --host") from error
        # It starts before the imports below, and stops before the database is closed.
        dispatching = stack.enter_context(ExitStack())
        notices = Notices()
        if not api_only:
            dispatching.callback(supervise_dispatcher(settings, notices).stop)

        import resweep.store.submission  # noqa: F401  Or the first request would import it.
        from resweep.api.app import create_app
        from resweep.api.server import Server
        from resweep.store.database import wait_for_server
        from resweep_core.discovery import load_plugins

        wait_for_server(settings.database_url)
        database = stack.enter_context(closing(open_store(settings)))
        stack.callback(dispatching.close)
        load_plugins()  # Now, so that no request leads to an import.
        server = Server(create_app(database, token, notices))
        gc.freeze()  # Or a request would now and then wait for the collector to walk every module.
        tell(f"resweep is serving at {url_of(listener)}{sign_in} (Ctrl-C stops it)")
        server.run([listener])


def print_token(home: Home = None) -> None:
    """Print the token that `serve` asks its clients for."""
    from resweep.client.startup import read_settings

    print(read_settings(home=home).prepare_token())


def dispatcher(
    cpus: Cpus = None,
    memory: options.Memory = None,
    home: Home = None,
    database_url: DatabaseUrl = None,
    ray_address: RayAddress = None,
    plugin: options.Plugins = None,
) -> None:
    """Run the sweeps of a database, with no API."""
    from resweep.client.startup import open_store, read_settings, supervisor_errors
    from resweep.dispatch.supervised import supervise_dispatcher
    from resweep.store.database import wait_for_server
    from resweep_core.discovery import load_plugins

    settings = read_settings(
        cpus=cpus, memory=memory, home=home, database_url=database_url, ray_address=ray_address
    )
    configure_logging(settings.log_level)
    with suppress(KeyboardInterrupt), ExitStack() as stack, supervisor_errors():
        # What cannot be used is an error here, where in the child it would restart it for ever.
        load_plugins()
        wait_for_server(settings.database_url)
        stack.enter_context(closing(open_store(settings)))
        _run_until_interrupted(supervise_dispatcher(settings))


def unlock(
    host: Annotated[str, Argument(metavar="HOST", help="The host that has died.")],
    home: Home = None,
) -> None:
    """Take a home over from a host or job that has died while using it."""
    from resweep.cli.terminal import say
    from resweep.client.startup import read_settings
    from resweep.store.database import Database
    from resweep.store.hosts import remove_claims

    path = Database(read_settings(home=home).prepare_database_url()).path
    if not path or not remove_claims(path, host):
        raise InputError(f"{host} has no claim to {path or 'this database'}; see --home")
    say(f"{path} is no longer claimed by {host}.")


def worker(
    head: Annotated[bool, Option("--head", help="Start a cluster, for others to join.")] = False,
    ray_address: RayAddress = None,
    node_address: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Where others reach this machine."),
    ] = None,
    ray_port: Annotated[
        int,
        Option(metavar="N", min=1, max=65535, envvar="RESWEEP_RAY_PORT", help="The head's port."),
    ] = 6379,
    cpus: Cpus = None,
    memory: options.Memory = None,
    plugin: options.Plugins = None,
) -> None:
    """Lend this machine's CPUs to a cluster."""
    from resweep.client.startup import read_settings, supervisor_errors
    from resweep.cluster import supervise_node

    settings = read_settings(
        cpus=cpus, memory=memory, ray_address=ray_address, node_address=node_address
    )
    if (head and ray_address) or not (head or settings.ray_address):
        raise BadParameter("give --head to start a cluster, or --ray-address to join one")
    configure_logging(settings.log_level)
    with supervisor_errors():
        joined = None if head else settings.ray_address
        _run_until_interrupted(supervise_node(settings, joined, ray_port))


def _run_until_interrupted(process: Supervised) -> None:
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)
    process.stop()
