"""Where the API listens, and where its clients look for it."""

import os
import socket
from ipaddress import ip_address


def usual_server(home: object = None) -> str | None:
    """Return RESWEEP_SERVER, unless a home is given: an option wins over a variable."""
    return None if home else os.environ.get("RESWEEP_SERVER") or None


def is_loopback(host: str) -> bool:
    """Whether a host is this machine's loopback. DNS is not asked, since it can be spoofed."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket, on any free port if `port` is 0. Raises OSError."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2048)
    # Connections inherit this. Without it an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
