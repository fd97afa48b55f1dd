"""The network and its rule in plain numpy, in the paper's symbols."""

import numpy as np

W, DT = 4.0, 0.25


def f(u):
    return 2 / (1 + np.exp(-u)) - 1


def goals(first, second, delay, noise):
    """[steps, 5]. `first` and `second` are channels or -1; `noise` has a goal for each 8 steps."""
    onset = 52 + delay
    g = np.zeros((onset + 24, 5))
    g[:12, 0] = g[onset : onset + 12, 1] = 1
    for channel, begins in ((first, 20), (second, 40)):
        if channel >= 0:
            g[begins : begins + 12, channel] = 1
    g[:, 4] = np.repeat(noise, 8)[: len(g)]
    return g


def episode(w, raw, v, g, y, tau, eta, traces):
    """Train on one episode, in place; return the output at each step."""
    n = len(w)
    x, u, delta, fired = np.zeros(w.shape[1]), np.zeros(n), np.zeros(n), np.zeros(n)
    p, q, kept, r = np.zeros((4, *w.shape))
    x[5], d, outputs = 1, 0, []
    for goal in g:
        step = np.clip(goal - x[:5], -0.25, 0.25)
        x[:5] += step
        s = w @ x
        u = np.maximum(0, u + DT / tau * (s - u))
        m, fired = abs(f(u) - fired), f(u)
        x[6:] = fired[:-1]
        slope = (1 - np.where(u > 0, fired, f(s)) ** 2) / 2
        gate = min(1, abs(step).sum() + m[:-1].sum())
        d += DT / tau[-1] * (0.8 * y * x[1] - d)
        delta[-1] = d - fired[-1]
        v += m[:, None] * (w[:, 6:] * slope[:, None] - v)
        delta[:-1] = v.T @ delta / W
        c = np.outer(slope, x)
        p += (DT / tau)[:, None] * (c - p)
        q += gate * (c - q)
        r += m[:, None] * (c - r)
        kept[:, x > 0] = q[:, x > 0]
        if traces == "full":
            e = q + kept + r
            e[-1] = p[-1] + r[-1]
            e[-1, 6:] += q[-1, 6:]
        else:
            e = p.copy()
            e[:-1] *= traces == "p_only"
        e[:, 6:] *= (1 - (w[:, 6:] / W) ** 2) / 2
        raw += DT * (eta * delta)[:, None] * e
        raw[:-1, 5] = np.minimum(raw[:-1, 5], -0.1)
        w[:] = raw
        w[:, 6:] = W * f(raw[:, 6:] / W)
        outputs.append(fired[-1])
    return np.array(outputs)
