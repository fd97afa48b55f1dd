"""The environment variables of a worker, whether it is local or on a cluster."""

SECRET_PREFIXES = ("RESWEEP_", "PG")
"""Variables with these prefixes may hold a token or lead to the database. No worker gets them."""

SINGLE_THREADED = {
    "VECLIB_MAXIMUM_THREADS": "1",
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
}
