"""What the default discard saves, and what it costs the winner, against `discard: null`.

python -m benchmarks.search_discard
"""

import argparse

from benchmarks.search_sweeps import Document, force_sweep, ridge_sweep, run

MOST_WORSE = 0.05
LEAST_FORCE_SAVING = 8


def compare(name: str, spec: Document, candidates: int, least_saving: float) -> bool:
    """Both sweeps draw the same candidates and the same seeds, so their scores compare."""
    search = {"sampler": "sobol", "candidates": candidates}
    staged = run(spec | {"search": search, "confirm": None})
    full = run(spec | {"search": search | {"discard": None}, "confirm": None})
    saving, worse = full.train_steps / staged.train_steps, staged.score / full.score - 1
    met = saving >= least_saving and worse <= MOST_WORSE
    print(
        f"| {name} | {spec['seed']} | {saving:.1f}x | {staged.score:.4f} | {full.score:.4f} "
        f"| {worse:.1%} | {'yes' if met else 'no'} |",
        flush=True,
    )
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=128)
    parser.add_argument("--sweep-seeds", type=int, default=3)
    parser.add_argument("--force-steps", type=int, default=50_000)
    parser.add_argument("--ridge-steps", type=int, default=2000)
    options = parser.parse_args()
    print("| sweep | seed | less training | winner's nmse | best nmse | worse by | on target |")
    print("|---|---|---|---|---|---|---|")
    met = [
        compare(name, spec | {"seed": seed}, options.candidates, least_saving)
        for name, spec, least_saving in (
            ("FORCE", force_sweep(options.force_steps), LEAST_FORCE_SAVING),
            ("ridge", ridge_sweep(options.ridge_steps), 1),
        )
        for seed in range(options.sweep_seeds)
    ]
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
