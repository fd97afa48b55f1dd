"""Run a sweep with an installed resweep, plot it, and fetch all that its dashboard is made of."""

import json
import os
import pkgutil
import re
import secrets
import subprocess
import sys
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import httpx

CHECKOUT = Path(__file__).parents[1]
STATIC = CHECKOUT / "service/resweep/web/static"
HAS_CLUSTER = os.environ.get("EXTRAS") == "cluster"


def resweep(*arguments, **variables):
    return subprocess.check_output(["resweep", *arguments], text=True, env=os.environ | variables)


def import_everything():
    """Fails on a dependency that only the tests or the extras bring along."""
    assert all(bool(find_spec(name)) == HAS_CLUSTER for name in ("ray", "psycopg"))
    for package in ("resweep", "resweep_core", "resweep_workers"):
        assert files(package).is_relative_to(sys.prefix)
        assert (files(package) / "py.typed").is_file()
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            if not re.search(r"__main__$|_workers\.cluster\.|\.(ray_link|sklearn)$", module.name):
                import_module(module.name)


def run_an_example():
    Path("spec.yaml").write_text(resweep("example", "first-sweep"))
    report = json.loads(resweep("run", "spec.yaml", "--json"))
    assert report["best"]["test"]["nmse"]["mean"] < report["best"]["baselines"]["linear"]["nmse"]
    resweep("plot", report["sweep"]["id"], "-o", "figure.pdf")
    return report


def run_it_on_ray(report):
    os.environ["RESWEEP_RAY_TOKEN"] = secrets.token_urlsafe(32)
    command = ["resweep", "worker", "--head", "--node-address", "127.0.0.1"]
    with subprocess.Popen(command) as head:
        try:
            again = resweep("run", "spec.yaml", "--json", RESWEEP_RAY_ADDRESS="127.0.0.1:6379")
        finally:
            head.terminate()
    assert json.loads(again)["best"]["test"] == report["best"]["test"]
    print("Ray gives the same result.")


def fetch_the_dashboard(address, sweep_id):
    url, token = address.split("/#token=")
    signed_in = {"Authorization": f"Bearer {token}"}
    own = {f"/static/{path.relative_to(STATIC)}": path for path in STATIC.rglob("*.*")}
    with httpx.Client(base_url=url, headers=signed_in, trust_env=False, timeout=60) as http:

        def fetch(path):
            return http.get(path).raise_for_status()

        texts = [fetch("/").text, fetch("/docs").text]
        for address, path in own.items():
            assert fetch(address).content == path.read_bytes(), address
            texts.append(path.read_text(errors="ignore"))
        libraries = set(re.findall(r"libraries/[\w./-]+\.(?:js|css)", "".join(texts)))
        assert libraries
        for address in libraries:
            fetch(f"/{address}")
        assert fetch(f"/v1/sweeps/{sweep_id}/views/parameters").json()["charts"]
        served = {each["name"] for each in fetch("/v1/examples").json()["items"]}
        assert served == {path.stem for path in CHECKOUT.glob("examples/*.yaml")}
    print(f"The dashboard's {len(own)} files and {len(libraries)} libraries are served.")


import_everything()
report = run_an_example()
if HAS_CLUSTER:
    run_it_on_ray(report)
command = ["resweep", "serve", "--port", "0"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
    try:
        announcement = next(line for line in server.stderr if "is serving at" in line)
        fetch_the_dashboard(re.search(r"http://\S+", announcement)[0], report["sweep"]["id"])
    finally:
        server.terminate()
        print(server.stderr.read(), end="", file=sys.stderr)
