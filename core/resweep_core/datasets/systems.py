"""The built-in dynamical systems."""

from typing import NamedTuple

from resweep_core.datasets.flows import Flow, MackeyGlassFlow, OdeFlow
from resweep_core.datasets.kuramoto_sivashinsky import KuramotoSivashinsky
from resweep_core.datasets.state_space import Tuning
from resweep_core.datasets.twins import FlowTwin, KitagawaTwin, LinearTwin, ReservoirDefaults, Twin
from resweep_core.kernels import equations
from resweep_core.registry import Registry


class System(NamedTuple):
    flow: Flow | None = None
    """How it is sampled, as data to forecast."""
    twin: Twin | None = None
    """How it is simulated and observed, for a filter to track."""


SYSTEMS: Registry[System] = Registry("systems")


def flow_of(name: str) -> Flow:
    flow = SYSTEMS[name].flow
    assert flow, "a spec admits only the systems that can be sampled"
    return flow


def twin_of(name: str) -> Twin:
    twin = SYSTEMS[name].twin
    assert twin, "a spec admits only the systems that can be filtered"
    return twin


_XYZ = ("x", "y", "z")
_RING = tuple(f"x{i + 1}" for i in range(40))
_LARGE_ENSEMBLES = (Tuning("sir", 1000), Tuning("enkf", 1000))

LORENZ63 = System(
    OdeFlow(_XYZ, 0.02, 0.9056, 50.0, equations.LORENZ63, (1.0, 1.0, 25.0)),
    FlowTwin(
        equations=equations.LORENZ63,
        dt=0.01,
        steps=25,
        stride=5,
        variables=_XYZ,
        prior_mean=(1.509, -1.531, 25.46),
        prior_var=2.0,
        observed=_XYZ,
        obs_var=2.0,
        burn_in=64,
        tunings=(Tuning("sir", 100, 0.3, jitter=2.4), Tuning("enkf", 100, inflation=1.01)),
    ),
)
LORENZ96 = System(
    OdeFlow(_RING, 0.05, 1.69, 50.0, equations.LORENZ96, (8.0,) * 40),
    FlowTwin(
        equations=equations.LORENZ96,
        dt=0.05,
        variables=_RING,
        prior_mean=(1.0,) + (0.0,) * 39,
        prior_var=0.001,
        observed=_RING,
        obs_var=1.0,
        burn_in=400,
        tunings=(Tuning("enkf", 40, inflation=1.06), Tuning("sir", 1000, jitter=1.5)),
        # A site's next value is close to a polynomial of sites -4 to +2, which weakly nonlinear
        # units can represent. All those sites are inputs, so the reservoir needs no memory.
        reservoir=ReservoirDefaults(
            units=300,
            gain=0.0,
            input_scale=0.05,
            regularization=1e-14,
            train_steps=1000,
            local=(3, -1),
            inflation=1.1,
        ),
    ),
)
ROSSLER = System(OdeFlow(_XYZ, 0.1, 0.07, 500.0, equations.ROSSLER, (0.0, -6.0, 1.0)))
MACKEY_GLASS = System(MackeyGlassFlow(("x",), 1.0, 0.0051, 2000.0))
KURAMOTO_SIVASHINSKY = System(
    KuramotoSivashinsky(tuple(f"u{i + 1}" for i in range(128)), 0.25, 0.09, 200.0, length=100.0)
)
KITAGAWA = System(
    twin=KitagawaTwin(
        variables=("x",),
        prior_mean=(0.0,),
        prior_var=5.0,
        observed=("x",),
        obs_var=10.0,
        burn_in=20,
        tunings=_LARGE_ENSEMBLES,
        # The map is sharply nonlinear in the state, and linear in the forcing.
        reservoir=ReservoirDefaults(input_scale=10.0, bias_scale=2.0, forcing_scale=0.5),
    )
)
LINEAR = System(
    twin=LinearTwin(
        variables=("x", "y"),
        prior_mean=(0.0, 0.0),
        prior_var=1.0,
        observed=("x",),
        obs_var=1.0,
        burn_in=20,
        tunings=_LARGE_ENSEMBLES,
    )
)
