"""The tables of the peer benchmark, from the results that peers.py keeps."""

from benchmarks.tables import markdown_table

ACCURACY = {"cde_loss": ("CDE loss", ".2f"), "crps": ("CRPS", ".5f"), "rmse": ("RMSE", ".4f"), "nmad": ("NMAD", ".4f")}
CALIBRATION = {
    "pit_ks": ("PIT KS", ".3f"),
    "pit_outliers": ("PIT outliers", ".2%"),
    "coverage_68": ("68% interval", ".1%"),
    "coverage_95": ("95% interval", ".1%"),
}


def peer_tables(results: list[dict]) -> dict[str, str]:
    """Markdown by marker name. A table without rows is left out."""
    ordered = sorted(results, key=lambda result: (result["set"], result["peer"], -result["share"], result["cde_loss"]))
    full = [result for result in ordered if result["share"] == 1]
    ours = [result for result in full if not result["peer"]]
    peers = {result["set"]: [r for r in full if r["peer"] and r["set"] == result["set"]] for result in results}
    curve = [result for result in ordered if result["method"] == "pdfnet"]
    tables = {
        "peers-margins": [_names(r) | _margins(r, peers[r["set"]]) for r in ours if peers[r["set"]]],
        "peers-accuracy": [_names(r) | _cells(r, ACCURACY) | _points(r) for r in full],
        "peers-calibration": [_names(r) | _cells(r, CALIBRATION) for r in full],
        "peers-fifths": [_names(r) | _fifths(r) for r in ours],
        "peers-learning-curve": [_curve(r, peers[r["set"]]) for r in curve],
        "peers-times": [_names(r) | _times(r, peers[r["set"]]) for r in full if r["timed"]],
    }
    return {name: markdown_table(rows) for name, rows in tables.items() if rows}


def _names(result: dict) -> dict[str, str]:
    return {"Set": result["set"], "Method": f"{'RAIL' if result['peer'] else 'photoz'} `{result['method']}`"}


def _cells(result: dict, columns: dict[str, tuple[str, str]]) -> dict[str, str]:
    return {title: format(result[name], style) for name, (title, style) in columns.items()}


def _points(result: dict) -> dict[str, str]:
    own = {
        f"`z_phot` {name.upper()}": f"{result['z_phot'][name]:.4f}" for name in ("rmse", "nmad") if not result["peer"]
    }
    return {"Outliers": f"{result['outliers_015']:.2%}"} | own


def _margins(result: dict, peers: list[dict]) -> dict[str, str]:
    """How much lower each score is than the best peer's, as a share of that score's size."""
    best = {name: min(peer[name] for peer in peers) for name in ACCURACY}
    gains = {name: (best[name] - result[name]) / abs(best[name]) for name in ACCURACY}
    return {f"{title} gain": f"{gains[name]:+.1%}" for name, (title, _) in ACCURACY.items()}


def _fifths(result: dict) -> dict[str, str]:
    titles = {
        "coverage_68": "68% interval",
        "fine_68": "The same on the file's own grid",
        "coverage_95": "95% interval",
    }
    return {"Galaxies a fifth": f"{result['test_rows'] // 5:,}"} | {
        title: ", ".join(f"{100 * x:.1f}" for x in result[f"{name}_by_fifth"]) for name, title in titles.items()
    }


def _curve(result: dict, peers: list[dict]) -> dict[str, str]:
    size = {"Set": result["set"], "Spectra": f"{result['train_rows']:,} ({result['share']:.0%})"}
    best = {"Best peer's CDE loss, all spectra": f"{min(peer['cde_loss'] for peer in peers):.2f}"} if peers else {}
    return size | _cells(result, ACCURACY) | best


def _times(result: dict, peers: list[dict]) -> dict[str, str]:
    rate = result["test_rows"] / result["predict_seconds"]
    cells = {"Fit, CPU s": f"{result['fit_seconds']:.1f}", "Galaxies a CPU s, to a qp file": f"{rate:,.0f}"}
    for peer in peers:
        if peer["method"] == "flexzboost" and peer["timed"]:
            cells["Fit, over FlexZBoost's"] = f"{result['fit_seconds'] / peer['fit_seconds']:.2f}"
    return cells
